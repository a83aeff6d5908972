"""Store, then broadcast: the new text of all a process's rounds, in one transaction a tick."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from typing import Protocol

from django.db import connection
from django.utils import timezone

from nodes.live import beats, runtime
from nodes.live.changes import Append, Change, announce
from nodes.sql.dialects import for_update, placeholders, repeatable
from threads.engine.unsaved import Unsaved
from threads.engine.watcher import Lease

log = logging.getLogger(__name__)

GATHERING = 0.002  # Seconds, for the streams that are read on the beat to hand in their text.


class Writer(Protocol):
    lease: Lease
    unsaved: Unsaved

    def obey(self, stop_requested: bool | None) -> None: ...


class Ticker:
    def __init__(self) -> None:
        self._waiting: set[Writer] = set()  # For the next tick.
        self._due: set[Writer] = set()  # For as soon as the database is free.
        self._storing: set[Writer] = set()
        self._stored = asyncio.Condition()
        self._timer: asyncio.TimerHandle | None = None
        self._beat = 0  # Of the last tick. There is at most one for each.
        self._running = False

    def schedule(self, writer: Writer, *, at_once: bool = False) -> None:
        if at_once:
            self._due.add(writer)
            self._start()
        else:
            self._waiting.add(writer)
            if self._timer is None:
                wait = beats.seconds_to_next() if self._beat == beats.current() else 0
                self._timer = asyncio.get_running_loop().call_later(wait + GATHERING, self._tick)

    async def withdraw(self, writer: Writer) -> None:
        """Leave a round's unsaved text to the round itself, which is about to write."""
        if writer in self._storing:
            async with self._stored:
                await self._stored.wait_for(lambda: writer not in self._storing)
        self._waiting.discard(writer)
        self._due.discard(writer)

    def _tick(self) -> None:
        self._due |= self._waiting
        self._waiting, self._timer, self._beat = set(), None, beats.current()
        self._start()

    def _start(self) -> None:
        if not self._running:
            self._running = True
            runtime.spawn(self._store_due())

    async def _store_due(self) -> None:
        while self._due:
            self._storing, self._due = self._due, set()
            batch = {writer: new for writer in self._storing if (new := writer.unsaved.appends())}
            try:
                texts = {writer.lease: appends for writer, appends in batch.items()}
                held = await runtime.write(store, texts) if batch else {}
            except Exception as error:
                log.warning("A tick failed; its text waits for the next: %s", type(error).__name__)
                for writer in batch:
                    self.schedule(writer)
            else:
                for writer, appends in batch.items():
                    writer.unsaved.confirm(appends)
                    writer.obey(held.get(writer.lease))
            self._storing = set()
            async with self._stored:
                self._stored.notify_all()
        self._running = False


@repeatable()
def store(texts: Mapping[Lease, Sequence[Append]]) -> dict[Lease, bool]:
    """Store the text of the rounds that still hold their lease, and say which are to stop.

    Plain SQL, since the ORM would cost more here than all the rest of a token's way.
    """
    asked = list({lease.thread_id for lease in texts})
    held, changes, chunks = {}, [], []
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT t.node_id, t.epoch, t.response, t.requested_status, n.version"
            " FROM threads_thread t JOIN nodes_meshnode n ON n.id = t.node_id"
            f" WHERE t.node_id IN {placeholders(asked)} ORDER BY t.node_id {for_update()}",
            asked,
        )
        for thread_id, epoch, cell_id, requested_status, version in cursor.fetchall():
            if appends := texts.get(lease := Lease(thread_id, epoch)):
                held[lease] = bool(requested_status)
                changes.append(Change(thread_id, version + 1, {}, appends))
                chunks += [(cell_id, new.field, new.offset, new.text) for new in appends]
        if changed := [change.node for change in changes]:
            cursor.execute(
                "UPDATE nodes_meshnode SET version = version + 1, modified_at = %s"
                f" WHERE id IN {placeholders(changed)}",
                [connection.ops.adapt_datetimefield_value(timezone.now()), *changed],
            )
            cursor.executemany(
                'INSERT INTO threads_chunk (cell_id, field, "offset", text)'
                " VALUES (%s, %s, %s, %s)",
                chunks,
            )
    announce(*changes)
    return held
