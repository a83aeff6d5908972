"""A round's tool calls, stored as they happen, so that it can go on from its last finished step."""

import secrets
from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from harnesses.contract import Step, ToolResult
from nodes.inputs import storable
from nodes.live.changes import Append
from nodes.patches import Json
from nodes.sql.prepared import insert, prepared, update
from threads import reading, shapes
from threads.changes.edits import Edit, under_lease
from threads.changes.witnesses import NO_RESULT
from threads.models import FINISHED, Call, CallStatus, Cell, LongResult, Thread, Waiting

PAGE = 20_000  # Characters of a result that the model gets at once.
_WAITS = {CallStatus.AWAITING_APPROVAL: Waiting.APPROVAL, CallStatus.RUNNING: Waiting.SUB_THREADS}


def record_step(
    thread_id: int, epoch: int, step: Step, text: Sequence[Append], usage: Json
) -> list[Call]:
    """Store a step's calls together with all that the model wrote before them."""
    with under_lease(thread_id, epoch) as edit:
        cell = reading.response(edit.thread)
        cell.text, cell.reasoning = reading.written(cell, text)
        cell.chunks.all().delete()
        edit.appends += text
        edit.set(refusals=0)
        calls = [
            add(
                cell,
                cell.steps + 1,
                call.id,
                call.name,
                call.arguments,
                step.memo if not n else None,
            )
            for n, call in enumerate(step.calls)
        ]
        edit.change(cell, steps=cell.steps + 1, text=cell.text, reasoning=cell.reasoning, **usage)
        edit.show_items(shapes.call_item(cell, call) for call in calls)
    return calls


def add(cell: Cell, step: int, call_id: str, name: str, arguments: str, memo: Json | None) -> Call:
    call_id = storable(call_id)
    if any(call.call_id == call_id for call in cell.calls):  # Some servers reuse their ids.
        call_id = secrets.token_hex(8)
    call = Call(
        cell=cell,
        step=step,
        text_end=len(cell.text),
        reasoning_end=len(cell.reasoning),
        call_id=call_id,
        name=storable(name),
        arguments=storable(arguments),
        memo=memo,
        status=CallStatus.PENDING,
    )
    insert(call)
    cell.calls.append(call)
    return call


def change(edit: Edit, call_id: int, **fields: Any) -> None:
    cell, [call] = reading.response(edit.thread), _call(call_id)
    for name, value in fields.items():
        setattr(call, name, value)
    update(call, fields)
    edit.show_items([shapes.call_item(cell, call), *shapes.change_items(cell, call)])


def finish(edit: Edit, call_id: int, result: ToolResult, **more: Any) -> None:
    status, text = (
        CallStatus.SUCCESS if result.succeeded else CallStatus.FAILED,
        storable(result.text),
    )
    if len(text) > PAGE + 200:  # A page with its footer is not paged again.
        text = page(LongResult.objects.create(pk=call_id, text=text), 0)
    change(edit, call_id, status=status, result=text, images=result.images, **more)


def page(long: LongResult, offset: int) -> str:
    end = offset + PAGE
    if end >= len(long.text):
        return long.text[offset:]
    where = f"This is characters {offset} to {end} of {len(long.text)}."
    how = f"For the next page, call read_more with result={long.pk} and offset={end}."
    return f"{long.text[offset:end]}\n\n[{where} {how}]"


def unfinished(cell: Cell) -> list[Call]:
    return [call for call in cell.calls if call.status not in FINISHED]


def awaited(thread: Thread) -> str:
    """What the round's calls are waiting for, if anything."""
    statuses = set(Call.objects.filter(cell=thread.response).values_list("status", flat=True))
    return next((wait for status, wait in _WAITS.items() if status in statuses), "")


def release(edit: Edit, *, to_wait: bool) -> None:
    """Let go of the round. It is claimed again at once, or else when its wait ends."""
    waiting = awaited(edit.thread) if to_wait and not edit.thread.requested_status else ""
    edit.set(waiting=waiting, worker="", epoch=edit.thread.epoch + 1, crashes=0)


def rewind(edit: Edit, cell: Cell) -> bool:
    """Ready a claimed cell to go on after its last step. Says whether text follows that step.

    That text stays stored until the new attempt writes, in case it never does.
    """
    for call in cell.calls:
        # An outside tool may have had its effect, so it is not run again.
        if call.status == CallStatus.RUNNING and not call.delegation:
            call.status, call.result = CallStatus.FAILED, NO_RESULT
            change(edit, call.pk, status=call.status, result=call.result)
    text_end = max((call.text_end for call in cell.calls), default=0)
    reasoning_end = max((call.reasoning_end for call in cell.calls), default=0)
    leftover = len(cell.text) > text_end or len(cell.reasoning) > reasoning_end
    cell.text, cell.reasoning = cell.text[:text_end], cell.reasoning[:reasoning_end]
    return leftover


@prepared
def _call(call_id: int) -> QuerySet[Call]:
    return Call.objects.filter(pk=call_id)
