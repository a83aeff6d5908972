"""What a model gets from a cell, and the digest that vouches for it."""

import hashlib
import json
from itertools import groupby
from typing import Any, NamedTuple

from harnesses.contract import Image, ToolCall, ToolResult, Turn
from threads.enclosures import Enclosure
from threads.models import Call, CallStatus, Cell, CellStatus

NO_RESULT = "Error: the call was interrupted, and its outcome is unknown."
_encode = json.JSONEncoder(sort_keys=True).encode


class Said(NamedTuple):
    """All that `turns` needs of a cell. A `Cell` costs six times as much to load."""

    role: str
    text: str
    enclosures: list[Any]
    calls: list[Call]


def witness(cell: Cell) -> str:
    """The SHA-256 of `turns`. There is none for a cell that says nothing or is not finished."""
    return digest(turns(cell) if cell.status != CellStatus.STREAMING else [])


def digest(of: list[Turn]) -> str:
    said = [
        [turn.role, turn.text, *turn.images, *([turn.memo] if turn.memo else ())]
        + [[c.id, c.name, c.arguments, r.succeeded, r.text, *r.images] for c, r in turn.calls]
        for turn in of
    ]
    return hashlib.sha256(_encode(said).encode()).hexdigest() if said else ""


def turns(cell: Cell | Said) -> list[Turn]:
    if cell.role == "user":
        parts = [f"<node path={json.dumps(p)}>\n{text}\n</node>" for p, text, *_ in cell.enclosures]
        text = "\n\n".join(filter(None, [*parts, cell.text]))
        images = [Image(*i) for row in cell.enclosures for i in Enclosure(*row).images]
        return [Turn("user", text, images=images)] if text.strip() else []
    steps, start = [], 0
    own = (call for call in cell.calls if not call.is_about_attachments)
    for (_, end), group in groupby(own, lambda call: (call.step, call.text_end)):
        calls = list(group)
        exchanges = [_exchange(call) for call in calls]
        steps.append(Turn("assistant", cell.text[start:end], exchanges, memo=calls[0].memo))
        start = end
    closing = cell.text[start:]
    return [*steps, Turn("assistant", closing)] if closing.strip() else steps


def _exchange(call: Call) -> tuple[ToolCall, ToolResult]:
    """Providers refuse a call that has no result."""
    result = NO_RESULT if call.result is None else call.result
    return (
        ToolCall(call.call_id, call.name, call.arguments),
        ToolResult(call.status == CallStatus.SUCCESS, result, [Image(*i) for i in call.images]),
    )
