"""Ending a round: whoever ends it, and however, it is written here."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import DatabaseError, connection, transaction
from django.utils import translation
from django.utils.translation import gettext as _

from nodes.live.changes import Append
from nodes.patches import Json
from nodes.sql.subtrees import within
from threads import reading
from threads.changes import notifying, wakeups
from threads.changes.edits import Edit, editing, refuse_locked, under_lease
from threads.engine import outcome, reporting
from threads.engine.outcome import Ending
from threads.models import FINISHED, RUNNING, CallStatus, Cell, CellStatus, Status, Thread
from threads.summaries import summary_of

log = logging.getLogger(__name__)

MAX_REFUSALS = 12
FIRST_WAIT_SECONDS = 5  # Doubles with each refusal in a row, up to an hour.
LONGEST_WAIT_SECONDS = 25 * 3600


def settle(thread_id: int, epoch: int, ending: Ending, last: Sequence[Append], usage: Json) -> None:
    with under_lease(thread_id, epoch) as edit:
        end_round(edit, ending, last, usage)


def end_round(
    edit: Edit, ending: Ending, last: Sequence[Append] = (), usage: Json | None = None
) -> None:
    """Give the running round's cell its outcome, and free the thread."""
    thread = edit.thread
    cell = reading.response(thread)
    # Viewers get the text as appends, so it stays out of the cell's patch.
    text, reasoning = cell.text, cell.reasoning = reading.written(cell, last)
    with translation.override(cell.language):
        result = _judge(ending, text, cell) | {"text": text, "reasoning": reasoning} | (usage or {})
        result["fault"] = ending.fault
        summary = summary_of(result["status"], text, result["error"])
        no_news = ending.retry_seconds is not None and (thread.refusals or cell.steps)
        if not (no_news or thread.awaited_by):
            ready = result["status"] == CellStatus.COMPLETED
            title = _("“%(name)s” is ready") if ready else _("“%(name)s” did not complete")
            notifying.notify(edit, cell.pk, title, summary, succeeded=ready)
    if any(call.delegation for call in cell.calls):
        _call_off_sub_threads(cell)
    result["finished_at"] = edit.now.isoformat()
    if _write_outcome(edit, cell, result):
        edit.appends += last
    else:
        edit.set(unwritten=(thread.unwritten or {}) | {str(cell.pk): result})
    if result["status"] == CellStatus.ERROR:
        edit.set(fault=ending.fault or result["verdict"] or "error", failed_at=edit.now)
    stop_requested = ending.stopped or thread.requested_status
    crashes = thread.crashes
    edit.set(
        status=Status.CANCELLED if ending.stopped else Status.IDLE,
        requested_status="",
        summary=summary,
        epoch=thread.epoch + 1,
        worker="",
        waiting="",
        crashes=0,
    )
    if ending.retry_seconds is not None and thread.refusals < MAX_REFUSALS and not stop_requested:
        _requeue(edit, ending.retry_seconds)
    else:
        edit.set(response=None, refusals=0)
        edit.run_queue()
    reporting.ended(cell, result, edit.now, crashes, postponed=bool(thread.retry_at))


def interrupt(edit: Edit) -> None:
    """Fence out the running round, or end the wait of a refused one, ahead of a cut."""
    if edit.thread.status == Status.EXECUTING:
        wakeups.tell_round(edit.thread, "abandon")
        end_round(edit, Ending(stopped=True))
    else:
        give_up_waiting(edit)


def halt(edit: Edit) -> None:
    """Leave nothing to run. What was queued is kept as sent."""
    busy = edit.thread.status in RUNNING or edit.thread.retry_at
    interrupt(edit)
    edit.drain(reading.queue(edit.thread.pk))
    if busy:
        edit.set(status=Status.CANCELLED, queued_at=None)


def give_up_waiting(edit: Edit) -> None:
    """Leave a refused round, if there is one, as it is, and its input as sent."""
    if edit.thread.response:
        _mark_inputs(edit, CellStatus.COMPLETED)
        edit.set(response=None, refusals=0, retry_at=None)


def repair(edit: Edit) -> None:
    """Write the outcomes that the thread had to keep for its cells."""
    results = edit.thread.unwritten or {}
    cells = reading.whole(Cell.objects.filter(pk__in=results, status=CellStatus.STREAMING))
    failed = [cell.pk for cell in cells if not _write_outcome(edit, cell, results[str(cell.pk)])]
    edit.set(unwritten={str(pk): results[str(pk)] for pk in failed} or None)


def forget_deleted(edit: Edit) -> None:
    """An outcome that awaits repair holds its cell's text, so it goes with the cell."""
    if results := edit.thread.unwritten:
        left = Cell.objects.filter(pk__in=results).values_list("pk", flat=True)
        edit.set(unwritten={str(pk): results[str(pk)] for pk in left} or None)


def _judge(ending: Ending, text: str, cell: Cell) -> Json:
    if ending.stopped:
        calls = [c.status if c.status in FINISHED else CallStatus.CANCELLED for c in cell.calls]
        return {"status": CellStatus.CANCELLED, "verdict": "", "error": "", "calls": calls}
    conclusion = outcome.classify(text, cell.calls)
    verdict, error = ending.verdict or "", ending.error
    if conclusion.unfinished or not error:
        verdict, error = conclusion.verdict, f"{error} {outcome.diagnosis(conclusion)}".strip()
    status = CellStatus.COMPLETED if verdict == outcome.Verdict.ANSWERED else CellStatus.ERROR
    calls = [each if each in FINISHED else CallStatus.CANCELLED for each in conclusion.statuses]
    return {"status": status, "verdict": verdict, "error": error, "calls": calls}


def _call_off_sub_threads(cell: Cell) -> None:
    # All descendants are locked at once, in the order in which a tick locks them.
    awaited = Thread.objects.filter(within(cell.path), awaited_by__isnull=False)
    for thread in awaited.select_for_update().order_by("pk"):
        if thread.parent_id == cell.pk:
            with editing(thread) as edit:
                halt(edit)
                edit.set(awaited_by=None)


def _write_outcome(edit: Edit, cell: Cell, result: Json) -> bool:
    fields: Json = result | {"finished_at": datetime.fromisoformat(result["finished_at"])}
    statuses = fields.pop("calls")
    try:
        with transaction.atomic():  # A savepoint: the thread settles even if this fails.
            refuse_locked(cell.pk)
            with connection.cursor() as cursor:
                cursor.execute("DELETE FROM threads_chunk WHERE cell_id = %s", [cell.pk])
            for call, status in zip(cell.calls, statuses, strict=True):
                if call.status != status:
                    call.status = status
                    call.save(update_fields=["status"])
            edit.change(cell, **fields)
    except DatabaseError as error:
        log.warning("Cell %d was not written, and awaits repair: %s", cell.pk, type(error).__name__)
        return False
    if cell.calls:
        edit.show_calls(cell)
    return True


def _requeue(edit: Edit, at_least: float) -> None:
    """Queue the round's input again. The next claim runs into the same cell."""
    _mark_inputs(edit, CellStatus.QUEUED)
    backoff = min(FIRST_WAIT_SECONDS * 2**edit.thread.refusals, 3600)
    wait = timedelta(seconds=min(max(at_least, backoff), LONGEST_WAIT_SECONDS))
    edit.set(refusals=edit.thread.refusals + 1, retry_at=edit.now + wait)


def _mark_inputs(edit: Edit, status: CellStatus) -> None:
    for cell in Cell.objects.filter(pk__in=edit.thread.inputs).order_by("position"):
        edit.change(cell, status=status)
