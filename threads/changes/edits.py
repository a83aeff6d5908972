"""One change to a thread: one transaction, one new version, one patch after the commit."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from nodes import patches, paths
from nodes.live.changes import Append, Change, Item, announce
from nodes.models import MeshNode
from nodes.patches import Json
from nodes.search import index
from nodes.sql.prepared import insert, prepared, update
from threads import lists, reading, shapes
from threads.changes import wakeups
from threads.changes.witnesses import witness
from threads.models import RUNNING, Cell, CellStatus, Status, Thread, Waiting


class Edit:
    """Collects what happens to a thread whose row the current transaction has locked."""

    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self.now = timezone.now()
        self.appends: list[Append] = []
        self._before = shapes.state(thread)
        self._fields: set[str] = set()
        self._messages: Json = {}
        self._items: list[Item] = []
        self._indexed_name = thread.name if thread.version > 1 else None

    def set(self, **fields: Any) -> None:
        for name, value in fields.items():
            if getattr(self.thread, name) != value:
                setattr(self.thread, name, value)
                self._fields.add(name)

    def take_position(self) -> int:
        self.set(length=self.thread.length + 1)
        return self.thread.length - 1

    def make_due(self) -> None:
        """Have the queue run as soon as the thread is free."""
        if self.thread.status not in RUNNING:
            self.set(status=Status.STARTING, queued_at=self.now, retry_at=None)

    def run_queue(self) -> None:
        if reading.queue(self.thread.pk):
            self.make_due()

    def drain(self, queued: Iterable[Cell]) -> None:
        """Take messages out of the queue and into the thread."""
        for cell in queued:
            position = self.take_position() if cell.position is None else cell.position
            self.change(cell, status=CellStatus.COMPLETED, position=position)

    def add(self, message_id: str, **fields: Any) -> Cell:
        thread = self.thread
        cell = Cell(
            path=paths.checked(f"{thread.path}/{message_id}"),
            node_type=Cell.NODE_TYPE,
            owner_id=thread.owner_id,
            asker_id=thread.owner_id,
            thread_id=thread.pk,
            message_id=message_id,
            **fields,
        )
        cell.witness, cell.owner_only = witness(cell), self._hides(cell)
        insert(cell)
        self._have_vetted(cell, fields)
        self._index(cell)
        self.show([cell])
        return cell

    def change(self, cell: Cell, **fields: Any) -> None:
        before = shapes.message(cell)
        for name, value in fields.items():
            setattr(cell, name, value)
        cell.witness, cell.version, cell.modified_at = witness(cell), cell.version + 1, self.now
        cell.owner_only = self._hides(cell)
        update(cell, [*fields, "witness", "owner_only", "version", "modified_at"])
        self._have_vetted(cell, fields)
        if "text" in fields:
            self._index(cell)
        self._patch(cell, patches.between(before, shapes.message(cell)))

    def show_calls(self, cell: Cell) -> None:
        self._patch(cell, shapes.calls(cell))

    def show_items(self, items: Iterable[Item]) -> None:
        self._items += items

    def show(self, cells: Iterable[Cell]) -> None:
        for cell in cells:
            self._patch(cell, shapes.message(cell))

    def hide(self, message_ids: Iterable[str]) -> None:
        self._messages |= dict.fromkeys(message_ids)
        self._items = [item for item in self._items if self._messages.get(item.id, {}) is not None]

    def _hides(self, cell: Cell) -> bool:
        return cell.position is None or cell.branch_id is not None or self.thread.owner_only

    def _index(self, *cells: Cell) -> None:
        """A new name goes along, so that a new thread costs no statement of its own."""
        texts: dict[MeshNode, str] = {
            cell: cell.text for cell in cells if cell.text and cell.status != CellStatus.STREAMING
        }
        if self._indexed_name != self.thread.name:
            texts[self.thread], self._indexed_name = "", self.thread.name
        if texts:
            index.put_all(texts)

    def _have_vetted(self, cell: Cell, fields: Json) -> None:
        if fields.get("enclosures") and cell.pk not in self.thread.unvetted:
            self.set(unvetted=[*self.thread.unvetted, cell.pk])

    def _patch(self, cell: Cell, fields: Json) -> None:
        if "tool_calls" in fields:  # The whole list is newer than any of its items.
            self._items = [item for item in self._items if item.id != cell.message_id]
        if cell.branch_id is None:
            self._messages[cell.message_id] = (self._messages.get(cell.message_id) or {}) | fields

    def finish(self) -> None:
        thread = self.thread
        if self._fields or self._messages or self.appends or self._items:
            self.set(version=thread.version + 1, modified_at=self.now)
            update(thread, self._fields)
            self._index()
            patch = patches.between(self._before, shapes.state(thread))
            if self._messages:
                patch["messages"] = self._messages
            announce(Change(thread.pk, thread.version, patch, self.appends, self._items))
            if not thread.unlisted and self._changes_its_row():
                lists.relist(thread)
        # Also after a no-op: a claim passes over a thread while it is locked.
        if thread.status in RUNNING and not (thread.worker or thread.waiting):
            wakeups.work_is_due()

    def _changes_its_row(self) -> bool:
        """In the sidebar, where a claim and a sub-thread's own progress do not show."""
        thread, before = self.thread, self._before
        if (before["waiting_for"] == Waiting.APPROVAL) != (thread.waiting == Waiting.APPROVAL):
            return True
        claimed = before["status"] in RUNNING and thread.status in RUNNING
        shown = {"name", "pinned", "unread", "active_at", *([] if claimed else ["status"])}
        return not thread.parent_id and bool(shown & self._fields)


@prepared
def refuse_locked(cell_id: int) -> QuerySet[Cell]:
    """Fail now rather than wait with the thread locked. The lock is not the engine's, since its
    writers all hold the thread."""
    return Cell.objects.select_for_update(nowait=True).only("version").filter(pk=cell_id)


class Fenced(Exception):
    """The round no longer holds its thread."""


@contextmanager
def editing(thread: Thread) -> Iterator[Edit]:
    edit = Edit(thread)
    yield edit
    edit.finish()


@contextmanager
def under_lease(thread_id: int, epoch: int) -> Iterator[Edit]:
    """Edit a thread on behalf of the round that was claimed with `epoch`."""
    with transaction.atomic(savepoint=False):
        if not (held := _held(thread_id, epoch)):
            raise Fenced
        with editing(held[0]) as edit:
            yield edit


@prepared
def _held(thread_id: int, epoch: int) -> QuerySet[Thread]:
    return Thread.objects.select_for_update().filter(pk=thread_id, epoch=epoch)
