"""Claiming threads that have work due. Recovery is the same claim, of a round that has begun."""

import hashlib
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from harnesses import catalog
from harnesses.contract import Turn
from nodes.patches import Json
from nodes.sql.dialects import repeatable
from nodes.sql.prepared import prepared
from threads import reading
from threads.agents import shipped
from threads.changes import terms
from threads.changes.edits import Edit, editing, refuse_locked
from threads.changes.witnesses import turns
from threads.engine import approvals, journal, settling
from threads.engine.fairness import Shares
from threads.engine.outcome import Ending
from threads.inputs import PICKS
from threads.models import Cell, CellStatus, Status, Thread

log = logging.getLogger(__name__)

ATTEMPTS = 4
LAST = ATTEMPTS - 1  # The crashes that a round on its last attempt has behind it.


class Lease(NamedTuple):
    thread_id: int
    epoch: int


@dataclass(frozen=True)
class Claim:
    lease: Lease
    thread: Thread
    cell: Cell  # The response, with the text of its finished steps only.
    replaces: bool  # Whether viewers hold more text than that.
    history_before: int  # The position up to which history must be loaded,
    latest: dict[int, list[Turn]]  # and by position, the turns between that and the response.

    @property
    def crashes(self) -> int:
        return self.thread.crashes


def claim_due(
    worker_id: str, limit: int, neighbours: Collection[int], shares: Shares | None = None
) -> tuple[list[Claim], bool]:
    """Claim up to `limit` threads, and say whether more may be due.

    `neighbours` holds the crash counts of the rounds that the worker runs already.
    """
    claims, crashes = [], set(neighbours)
    welcome = tuple(count for count in range(ATTEMPTS + 1) if _may_join(count, crashes))
    with repeatable():
        now = timezone.now()
        stamp = connection.ops.adapt_datetimefield_value(now)
        oldest = _lock_oldest(stamp, welcome=welcome, limit=limit)
        batch = (shares or Shares()).next_batch(oldest, partial(_due, now, welcome), limit)
        progressed = False
        for thread in batch:
            if not _may_join(thread.crashes, crashes):
                continue
            try:
                with transaction.atomic(), editing(thread) as edit:
                    claim = _claim(edit, worker_id)
            except Exception as error:  # One bad thread must not hold up the rest.
                if transaction.get_rollback():  # The connection broke, which undid the batch.
                    raise
                log.error("Thread %d cannot be claimed: %s", thread.pk, type(error).__name__)
                continue
            progressed = True
            if claim:
                claims.append(claim)
                crashes.add(claim.crashes)
    return claims, progressed and len(batch) == limit


def stop_unclaimed(edit: Edit) -> None:
    """End a round that no worker has yet: it may wait long, and take later messages with it."""
    edit.set(requested_status=Status.CANCELLED)
    _claim(edit, worker_id="")


def split(edit: Edit, closed: Cell) -> None:
    """End a response where it took in new messages, and go on in a new one after them."""
    inputs = list(Cell.objects.filter(pk__in=edit.thread.inputs).order_by("position"))
    edit.change(closed, status=CellStatus.COMPLETED, finished_at=edit.now, text=closed.text)
    cell = edit.add(response_id(inputs), role="assistant", **_opening(edit, inputs[-1]))
    edit.set(response=cell.pk)


def response_id(inputs: Sequence[Cell]) -> str:
    """The same for the same input, and new for a message that was queued anew."""
    drained = " ".join(f"{cell.message_id}@{cell.started_at.timestamp()}" for cell in inputs)
    return hashlib.sha256(drained.encode()).hexdigest()[:16]


def _due(now: object, welcome: tuple[int, ...]) -> QuerySet[Thread]:
    """Oldest first. `welcome` holds the crash counts that a round may have."""
    due = (
        Q(status=Status.STARTING)
        | Q(status=Status.EXECUTING, worker="", waiting="", crashes__in=welcome)
        | Q(retry_at__lte=now)
    )
    return Thread.objects.filter(due).order_by(F("queued_at").asc(nulls_first=True))


@prepared
def _lock_oldest(now: object, *, welcome: tuple[int, ...], limit: int) -> QuerySet[Thread]:
    return _due(now, welcome).select_for_update(skip_locked=True)[:limit]


def _may_join(crashes: int, neighbours: set[int]) -> bool:
    """A last attempt shares no worker with another round that may have killed one."""
    if crashes == LAST:
        return not any(neighbours)
    return crashes in (0, ATTEMPTS) or LAST not in neighbours


def _claim(edit: Edit, worker_id: str) -> Claim | None:
    thread = edit.thread
    if thread.unwritten:
        settling.repair(edit)
    inputs: list[Cell] = []
    if thread.status == Status.EXECUTING:
        cell = _response(thread)
    else:
        inputs = reading.queue(thread.pk)
        cell = _open_round(edit, inputs)
    edit.set(status=Status.EXECUTING, queued_at=None, retry_at=None, response=cell.pk)
    edit.set(worker=worker_id, epoch=thread.epoch + 1, fault="", failed_at=None)
    if ending := _ends_at_once(thread, cell):
        settling.end_round(edit, ending)
        return None
    if thread.unvetted and not approvals.vet_attachments(edit, cell):
        journal.release(edit, to_wait=True)
        return None
    replaces = journal.rewind(edit, cell)
    # A refused input may lie ahead of other messages. Then history supplies it, in its place.
    before = (cell.position or 0) - len(inputs)
    if [c.position for c in inputs] != list(range(before, before + len(inputs))):
        before, inputs = cell.position or 0, []
    latest = {position: turns(said) for position, said in enumerate(inputs, before)}
    return Claim(Lease(thread.pk, thread.epoch), thread, cell, replaces, before, latest)


def _open_round(edit: Edit, inputs: list[Cell]) -> Cell:
    """Drain the queue into the thread, and put the response after it."""
    thread = edit.thread
    refused = _response(thread) if thread.response else None
    if refused:
        refuse_locked(refused.pk)
        _make_room(edit, refused)
    edit.drain(inputs)
    edit.set(inputs=[cell.pk for cell in inputs])
    fields = _opening(edit, inputs[-1])
    if refused and refused.steps:  # It may have been handed off.
        fields["agent"] = refused.agent
    if refused is None:
        return edit.add(response_id(inputs), role="assistant", **fields)
    unwritten = {pk: kept for pk, kept in (thread.unwritten or {}).items() if int(pk) != refused.pk}
    edit.set(unwritten=unwritten or None)
    edit.change(refused, error="", verdict="", finished_at=None, **fields)
    return refused


def _opening(edit: Edit, last: Cell) -> Json:
    """The fields of a response whose `last` input is that."""
    thread = edit.thread
    picks = {name: getattr(last, name) or thread.composer.get(name, "") for name in PICKS}
    with translation.override(last.language):
        harness, notice = catalog.choose(thread.owner_id, picks["harness"])
    if not harness.supports_agent_selection:  # A sub-thread's agent is its whole point, though.
        picks |= {"model": "", "agent": picks["agent"] if thread.parent_id else ""}
    return picks | {
        "harness": harness.id,
        "notice": notice,
        "agent": picks["agent"] or shipped.DEFAULT,
        "requested_model": picks["model"],
        "status": CellStatus.STREAMING,
        "language": last.language,
        "position": edit.take_position(),
        "started_at": edit.now,
    }


def _response(thread: Thread) -> Cell:
    return reading.whole([reading.response(thread)])[0]


def _make_room(edit: Edit, refused: Cell) -> None:
    """Take a refused response out of the order, to follow whatever was said since."""
    later = reading.current(edit.thread.pk).filter(position__gt=refused.position or 0)
    for position, cell in enumerate(later.order_by("position"), refused.position or 0):
        edit.change(cell, position=position)
    edit.set(length=edit.thread.length - 1)


def _ends_at_once(thread: Thread, cell: Cell) -> Ending | None:
    if thread.requested_status:
        return Ending(stopped=True)
    # A program that meets a limit asks anew. If its web process died, nobody has said so here.
    if thread.refusals and len(thread.inputs) == 1 and terms.of_round(thread):
        return Ending(stopped=True)
    if thread.crashes < ATTEMPTS:
        return None
    with translation.override(cell.language):
        sentence = _("The round was given up: its worker died %(count)d times while running it.")
        return Ending(error=sentence % {"count": thread.crashes}, fault="worker_died")
