"""Ending a round: whoever ends it, and however, it is written here."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import DatabaseError, transaction
from django.utils import translation
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from nodes.live.changes import Append, hint, user_group
from nodes.patches import Json
from nodes.sql.prepared import insert
from threads import reading, shapes
from threads.changes.edits import Edit, refuse_locked, under_lease
from threads.engine import outcome, wakeups
from threads.engine.outcome import FINISHED, Ending
from threads.models import CallStatus, Cell, CellStatus, Notification, Status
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
        summary = summary_of(result["status"], text, result["error"])
        if not (ending.retry_seconds is not None and thread.refusals):  # Said once already.
            _notify(edit, cell, result["status"] == CellStatus.COMPLETED, summary)
    result["finished_at"] = edit.now.isoformat()
    if _write_outcome(edit, cell, result):
        edit.appends += last
    else:
        edit.set(unwritten=(thread.unwritten or {}) | {str(cell.pk): result})
    stop_requested = ending.stopped or thread.requested_status
    edit.set(
        status=Status.CANCELLED if ending.stopped else Status.IDLE,
        requested_status="",
        summary=summary,
        epoch=thread.epoch + 1,
        worker="",
        crashes=0,
    )
    if ending.retry_seconds is not None and thread.refusals < MAX_REFUSALS and not stop_requested:
        _requeue(edit, ending.retry_seconds)
    else:
        edit.set(response=None, refusals=0)
        edit.run_queue()


def interrupt(edit: Edit) -> None:
    """Fence out the running round, or end the wait of a refused one, ahead of a cut."""
    if edit.thread.status == Status.EXECUTING:
        wakeups.tell_round(edit.thread, "abandon")
        end_round(edit, Ending(stopped=True))
    else:
        give_up_waiting(edit)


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
    verdict = ending.verdict or "" if ending.error else conclusion.verdict
    error = ending.error or outcome.diagnosis(conclusion)
    status = CellStatus.COMPLETED if verdict == outcome.Verdict.ANSWERED else CellStatus.ERROR
    return {"status": status, "verdict": verdict, "error": error, "calls": conclusion.statuses}


def _write_outcome(edit: Edit, cell: Cell, result: Json) -> bool:
    fields: Json = result | {"finished_at": datetime.fromisoformat(result["finished_at"])}
    statuses = fields.pop("calls")
    try:
        with transaction.atomic():  # A savepoint: the thread settles even if this fails.
            refuse_locked(cell.pk)
            cell.chunks.all().delete()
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


def _notify(edit: Edit, cell: Cell, succeeded: bool, summary: str) -> None:
    thread = edit.thread
    title = _("“%(name)s” is ready") if succeeded else _("“%(name)s” did not complete")
    notification = Notification(
        owner_id=thread.owner_id,
        cell=cell,
        succeeded=succeeded,
        title=title % {"name": thread.name},
        preview=Truncator(" ".join(summary[:1000].split())).chars(120),
    )
    insert(notification)
    shape = shapes.notification(notification, thread.path)
    hint(user_group(thread.owner_id), {"type": "notified", "notification": shape})
