"""What a model gets from a cell, and the digest that vouches for it."""

import hashlib
import json
from itertools import groupby

from harnesses.contract import ToolCall, ToolResult, Turn
from threads.models import Call, CallStatus, Cell, CellStatus

NO_RESULT = "Error: the call was interrupted, and its outcome is unknown."


def witness(cell: Cell) -> str:
    """The SHA-256 of `turns`. There is none for a cell that says nothing or is not finished."""
    said = [
        [turn.role, turn.text]
        + [[c.id, c.name, c.arguments, r.succeeded, r.text] for c, r in turn.calls]
        for turn in (turns(cell) if cell.status != CellStatus.STREAMING else ())
    ]
    return hashlib.sha256(json.dumps(said).encode()).hexdigest() if said else ""


def turns(cell: Cell) -> list[Turn]:
    if cell.role == "user":
        parts = [f"<node path={json.dumps(p)}>\n{text}\n</node>" for p, text in cell.enclosures]
        text = "\n\n".join(filter(None, [*parts, cell.text]))
        return [Turn("user", text)] if text.strip() else []
    steps, start = [], 0
    for (_, end), calls in groupby(cell.calls, lambda call: (call.step, call.text_end)):
        steps.append(Turn("assistant", cell.text[start:end], [_exchange(call) for call in calls]))
        start = end
    closing = cell.text[start:]
    return [*steps, Turn("assistant", closing)] if closing.strip() else steps


def _exchange(call: Call) -> tuple[ToolCall, ToolResult]:
    """Providers refuse a call that has no result."""
    result = NO_RESULT if call.result is None else call.result
    return (
        ToolCall(call.call_id, call.name, call.arguments),
        ToolResult(call.status == CallStatus.SUCCESS, result),
    )
