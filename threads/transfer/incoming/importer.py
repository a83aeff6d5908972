"""One import from start to end."""

import gc
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import IO, Any

from django.db import connection
from django.utils.translation import gettext as _
from pydantic import ValidationError

from nodes.access import User
from nodes.errors import BadInput, Refusal, TooLarge
from threads.transfer import formats, records
from threads.transfer.conversations import Conversation, Message
from threads.transfer.incoming import origins, packages, values
from threads.transfer.incoming.attachments import Attacher
from threads.transfer.incoming.overlap import Overlap
from threads.transfer.incoming.own_threads import OwnThread
from threads.transfer.incoming.reports import Report
from threads.transfer.incoming.restoring import Restorer
from threads.transfer.incoming.tidying import tidy
from threads.transfer.incoming.writer import Writer

# A batch's transaction holds up every other writer of a SQLite database.
BATCH_MESSAGES = 1000
BATCH_CHARACTERS = 2_000_000
NOTE_SECONDS = 0.5

# What a reader does with a value that is not as its format has it.
_MISREAD = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


def devote_process() -> None:
    """For a process that only imports. Streaming answers come first, and a batch has no cycles."""
    os.nice(5)
    gc.freeze()
    gc.set_threshold(100_000)
    sys.setswitchinterval(0.0002)  # The thread that stores must not keep the database waiting.


class Importer:
    """Goes on from `report`, and calls `note` in the transaction of whatever that counts."""

    def __init__(
        self, user: User, file: IO[bytes], name: str, report: Report, note: Callable[[], None]
    ) -> None:
        self._user, self._report, self._note = user, report, note
        self._news = Report()  # Of the batch that is being read, while `report` is being stored.
        self._package = packages.Package(file, name)
        self._attacher = Attacher(user, self._package, self._news)
        self._writer, self._overlap = Writer(user, self._attacher, report), Overlap()
        self._restorer = Restorer(user, self._package)
        self._batch: dict[str, Conversation] = {}
        self._last_keys: set[str] = set()
        self._messages = self._characters = 0
        self._noted_at = time.monotonic()

    def run(self) -> None:
        with closing(self._overlap):
            self._read_all()
            self._overlap.wait()

    def _read_all(self) -> None:
        news, done, is_new = self._news, self._report.read, not self._report.failed
        for _chunk in self._package.check():
            if self._is_overdue():
                self._flush()
        for name, why in self._package.unread if is_new and not done else ():
            news.fail(name, why)
        for number, value in enumerate(self._package.values(), 1):
            # An archive's nodes are met again in any case, since its threads refer to them.
            if number > done or (packages.is_record(value) and value["kind"] == "version"):
                self._take(value, number, news if number > done else Report())
                news.read = number
            if self._is_full() or self._is_overdue():
                self._flush()
                self._restorer.claimed.clear()
        self._package.fraction = 1
        self._flush()

    def _take(self, value: Any, number: int, report: Report) -> None:
        if packages.is_record(value):  # It may refer to any that came before it.
            self._overlap.wait()
        try:
            found = self._read(value)
        except Refusal as refusal:
            return report.fail(_name(value, number), str(refusal))
        except _MISREAD as error:
            return report.fail(_name(value, number), _fault(error))
        if isinstance(found, Conversation):
            self._add(found)
        elif found:
            setattr(report, found, getattr(report, found) + 1)

    def _read(self, value: Any) -> Conversation | str | None:
        """A conversation to store, or else what the report counts `value` as."""
        if isinstance(value, values.Oversized):
            limit = {"limit": values.MAX_BYTES // 2**20, "values": values.MAX_VALUES}
            raise TooLarge(_("It is past the limit of %(limit)d MB or %(values)d values.") % limit)
        if packages.is_record(value):
            return self._restore(records.parse(json.dumps(value, allow_nan=False)))
        if not (read := formats.reader_of(value)):
            raise BadInput(_("It is not a chat in any known format."))
        tidy(conversation := read(value), self._attacher.holds)
        conversation.key = origins.key(self._user, conversation.source, conversation.key)
        return conversation if conversation.messages else "empty"

    def _restore(self, record: records.Record) -> Conversation | str | None:
        if isinstance(record, records.Thread):
            if self._restorer.original(record):
                return "unchanged"
            return OwnThread(self._restorer, record).read()
        if isinstance(record, records.Version):
            return self._restorer.version(record)
        assert isinstance(record, records.Draft)
        self._restorer.draft(record)
        return None

    def _add(self, conversation: Conversation) -> None:
        """A long conversation goes in parts, each of which makes the thread grow."""
        messages = conversation.messages
        for start in range(0, len(messages) or 1, BATCH_MESSAGES):
            if conversation.key in self._batch:
                self._flush()
            part = conversation
            if len(messages) > BATCH_MESSAGES:
                some = messages[start : start + BATCH_MESSAGES]
                part = replace(conversation, messages=some, is_continued=bool(start))
            self._batch[part.key] = part
            self._messages += len(part.messages) + 1
            self._characters += sum(map(_weight, part.messages))

    def _is_full(self) -> bool:
        return self._messages >= BATCH_MESSAGES or self._characters >= BATCH_CHARACTERS

    def _is_overdue(self) -> bool:
        return time.monotonic() > self._noted_at + NOTE_SECONDS

    def _flush(self) -> None:
        # A batch may go on with a chat of the last. And SQLite's other writers need a gap.
        if connection.vendor == "sqlite" or not self._last_keys.isdisjoint(self._batch):
            self._overlap.wait()
        entries = self._writer.prepare([*self._batch.values()], self._news)
        self._overlap.wait()
        self._news.fraction = self._package.fraction
        self._report.take_over(self._news)
        self._overlap.start(partial(self._writer.store, entries, self._note))
        self._last_keys = set(self._batch)
        self._batch.clear()
        self._messages = self._characters = 0
        self._noted_at = time.monotonic()


def _weight(message: Message) -> int:
    """In characters. A file counts for what a model gets of a typical one."""
    return len(message.text) + len(message.reasoning) + 100_000 * len(message.attachments)


def _name(value: Any, number: int) -> str:
    value = value.beginning if isinstance(value, values.Oversized) else value
    for key in ("title", "name", "path", "id", "uuid") if isinstance(value, dict) else ():
        if isinstance(name := value.get(key), str) and name.strip():
            return name
    return _("Entry %(number)d") % {"number": number}


def _fault(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        field = ".".join(each for each in first["loc"] if isinstance(each, str))
        return f"{field}: {first['msg']}.".removeprefix(": ")
    if isinstance(error, KeyError):
        return _("The field %(name)s is missing.") % {"name": error}
    return _("Its structure is damaged, or in a form that this site does not know.")
