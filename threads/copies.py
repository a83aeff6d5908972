"""A reader's own copy of a thread."""

import secrets

from nodes import access, paths
from nodes.access import User
from threads import reading
from threads.edits import Edit
from threads.models import UNSETTLED, Call, CellStatus, Thread

_COPIED = (
    *("role", "language", "text", "reasoning", "context_path", "attachments", "verdict", "error"),
    *("harness", "agent", "model", "effort", "started_at", "finished_at"),
)


def copy_messages(edit: Edit, user: User, source: Thread) -> None:
    """Copy what `user` can see. An attachment's text comes along only if they can read it."""
    for cell in reading.whole(reading.current(source.pk).order_by("position")):
        status = cell.status
        if status in UNSETTLED:
            status = CellStatus.COMPLETED if cell.role == "user" else CellStatus.CANCELLED
        copy = edit.add(
            secrets.token_hex(8),
            position=edit.take_position(),
            status=status,
            enclosures=[each for each in cell.enclosures if _may_read(user, each[0])],
            **{name: getattr(cell, name) for name in _COPIED},
        )
        if cell.calls:
            for call in cell.calls:
                call.pk, call.cell = None, copy
            copy.calls = Call.objects.bulk_create(cell.calls)
            edit.change(copy, steps=cell.steps)


def _may_read(user: User, path: str) -> bool:
    return any(access.may_read(user, node) for node in access.node_at(paths.checked(path)))
