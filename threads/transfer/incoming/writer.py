"""Storing conversations in batches, each in one short transaction."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from django.db import connection, transaction
from django.utils.translation import gettext as _

from nodes import access, paths, sharing
from nodes import operations as nodes
from nodes.access import User
from nodes.errors import Refusal
from nodes.models import Version
from nodes.sql.dialects import write_in_bulk
from nodes.sql.subtrees import within
from threads import composers
from threads.transfer.conversations import Conversation
from threads.transfer.incoming import growing, origins
from threads.transfer.incoming.attachments import Attacher
from threads.transfer.incoming.building import Builder, Place
from threads.transfer.incoming.reports import Report
from threads.transfer.incoming.rows import Ids, Rows
from threads.transfer.models import Origin

# Between transactions. A writer that waits for SQLite tries again at least this often for the first
# 0.2 s, and so gets its turn after one batch.
GAP_SECONDS = 0.055


@dataclass
class _Entry:
    conversation: Conversation
    builder: Builder
    place: Place | None  # Set if it is new, and its rows are ready.


class Writer:
    def __init__(self, user: User, attacher: Attacher, report: Report) -> None:
        self._user, self._attacher, self._report = user, attacher, report
        self._picks, self._ids = composers.default_picks(user), Ids()
        self._outcome = ("", "")  # The last key and how it was counted, as a long one has parts.
        self._stored_at = 0.0

    def prepare(self, batch: Sequence[Conversation], news: Report) -> list[_Entry]:
        """Of conversations with distinct keys. The last batch may meanwhile be stored."""
        write_in_bulk()
        known, entries = origins.find(each.key for each in batch), []
        for conversation in batch:
            try:
                entries.append(self._prepared(conversation, known.get(conversation.key)))
            except Refusal as refusal:
                news.fail(conversation.title, str(refusal))
        return entries

    def store(self, entries: Sequence[_Entry], with_it: Callable[[], None]) -> None:
        """`with_it` joins their transaction."""
        write_in_bulk()
        if connection.vendor == "sqlite":
            time.sleep(max(self._stored_at + GAP_SECONDS - time.monotonic(), 0))
        with transaction.atomic():
            nodes.lock_partitions(self._user.username)  # Imports at the same time take turns.
            known = origins.find(entry.conversation.key for entry in entries)
            rows, new = Rows(), []
            for entry in entries:
                if origin := known.get(entry.conversation.key):
                    self._grow(entry.conversation, origin)
                elif entry.place:
                    rows.extend(entry.builder.rows)
                    new.append((entry.builder, entry.place))
                    self._count(entry.conversation, "threads", entry.builder.count)
            rows.insert()
            for builder, place in new:
                self._settle(builder, place)
            with_it()
        self._stored_at = time.monotonic()

    def _prepared(self, conversation: Conversation, origin: Origin | None) -> _Entry:
        builder = Builder(self._user, self._ids)
        fresh = [m for m in conversation.messages if not (origin and m.key in origin.cells)]
        for message in fresh:
            self._attacher.attach(conversation, message)
        # Without a beginning, it is a later part of one that failed or was deleted meanwhile.
        if origin or (fresh and fresh[0].parent):
            return _Entry(conversation, builder, None)
        place = builder.thread(conversation, self._picks)
        made = {"node_id": place.id, "key": conversation.key, "cells": builder.cells()}
        builder.rows.add(Origin, made)
        return _Entry(conversation, builder, place)

    def _grow(self, conversation: Conversation, origin: Origin) -> None:
        builder, lost = Builder(self._user, self._ids), []
        # One that was moved out of the home with its folder has other readers now.
        at_home = paths.partition(vars(origin)["path"]) == self._user.username
        if at_home and any(each.key not in origin.cells for each in conversation.messages):
            lost = growing.grow(builder, self._ids, origin, conversation)
            origin.cells |= builder.cells()
            origin.save(update_fields=["cells"])
        if lost:
            why = _(
                "Its new messages follow one that you deleted. Delete the chat to import it anew."
            )
            self._report.fail(conversation.title, why)
        if builder.count or not lost:
            self._count(conversation, "grown" if builder.count else "unchanged", builder.count)

    def _settle(self, builder: Builder, place: Place) -> None:
        home = self._user.username
        if paths.parent(place.path) != f"{home}/_Thread":  # It does not lie in a private folder.
            sharing.close(access.node_at(place.path)[0], self._user)
        for thread_id, change in builder.changes:
            made = Version.objects.filter(node=change["id"], number=change["version_after"])
            own = made.filter(within(home, "node__path"), author=self._user.pk, thread=None)
            own.update(thread=thread_id)

    def _count(self, conversation: Conversation, outcome: str, messages: int) -> None:
        report, (key, before) = self._report, self._outcome
        report.messages += messages
        if conversation.key == key and conversation.is_continued:
            if (before, outcome) != ("unchanged", "grown"):
                return
            report.unchanged -= 1
        setattr(report, outcome, getattr(report, outcome) + 1)
        self._outcome = conversation.key, outcome
