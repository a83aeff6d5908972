"""A round's tool calls, stored as they happen, so that it can go on from its last finished step."""

from collections.abc import Sequence

from harnesses.contract import ToolCall, ToolResult
from nodes.inputs import storable
from nodes.live.changes import Append
from nodes.patches import Json
from threads import reading
from threads.changes.edits import Edit, under_lease
from threads.engine.outcome import FINISHED
from threads.engine.witnesses import NO_RESULT
from threads.models import Call, CallStatus, Cell


def record_call(
    thread_id: int, epoch: int, call: ToolCall, step: int, text: Sequence[Append], usage: Json
) -> None:
    """Store a call together with all that the model wrote before it."""
    with under_lease(thread_id, epoch) as edit:
        cell = reading.response(edit.thread)
        cell.text, cell.reasoning = reading.written(cell, text)
        cell.chunks.all().delete()
        edit.appends += text
        Call.objects.create(
            cell=cell,
            step=step,
            text_end=len(cell.text),
            reasoning_end=len(cell.reasoning),
            call_id=storable(call.id),
            name=storable(call.name),
            arguments=storable(call.arguments),
            status=CallStatus.PENDING,
        )
        cell.steps = step
        edit.change(cell, steps=step, text=cell.text, reasoning=cell.reasoning, **usage)
        edit.show_calls(cell)


def record_result(thread_id: int, epoch: int, call_id: str, result: ToolResult) -> None:
    with under_lease(thread_id, epoch) as edit:
        cell = reading.response(edit.thread)
        for call in cell.calls:
            if call.call_id == storable(call_id) and call.status not in FINISHED:
                _finish(edit, cell, call, result.succeeded, storable(result.text))
                break


def rewind(edit: Edit, cell: Cell) -> bool:
    """Ready a claimed cell to go on after its last step. Says whether text follows that step.

    That text stays stored until the new attempt writes, in case it never does.
    """
    for call in cell.calls:
        if call.status not in FINISHED:  # It may have had its effect, so it is not run again.
            _finish(edit, cell, call, False, NO_RESULT)
    text_end = max((call.text_end for call in cell.calls), default=0)
    reasoning_end = max((call.reasoning_end for call in cell.calls), default=0)
    leftover = len(cell.text) > text_end or len(cell.reasoning) > reasoning_end
    cell.text, cell.reasoning = cell.text[:text_end], cell.reasoning[:reasoning_end]
    return leftover


def _finish(edit: Edit, cell: Cell, call: Call, succeeded: bool, result: str) -> None:
    call.status, call.result = CallStatus.SUCCESS if succeeded else CallStatus.FAILED, result
    call.save(update_fields=["status", "result"])
    edit.show_calls(cell)
