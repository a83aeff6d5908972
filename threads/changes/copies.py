"""A reader's own copy of a thread."""

import secrets

from nodes import access, paths
from nodes.access import User
from nodes.operations import as_text
from threads import reading
from threads.changes.edits import Edit
from threads.models import UNSETTLED, Call, CellStatus, Thread

_COPIED = (
    *("role", "language", "text", "reasoning", "context_path", "attachments", "verdict", "error"),
    *("harness", "agent", "model", "effort", "started_at", "finished_at"),
)


def copy_messages(edit: Edit, user: User, source: Thread) -> None:
    """Copy what `user` can see. Attachments are read anew, as `user`, or left out."""
    for cell in reading.whole(reading.current(source.pk).order_by("position")):
        status = cell.status
        if status in UNSETTLED:
            status = CellStatus.COMPLETED if cell.role == "user" else CellStatus.CANCELLED
        copy = edit.add(
            secrets.token_hex(8),
            position=edit.take_position(),
            status=status,
            enclosures=[each for path, _ in cell.enclosures for each in _enclosed(user, path)],
            **{name: getattr(cell, name) for name in _COPIED},
        )
        if cell.calls:
            for call in cell.calls:
                call.pk, call.cell = None, copy
            copy.calls = Call.objects.bulk_create(cell.calls)
            edit.change(copy, steps=cell.steps)


def _enclosed(user: User, path: str) -> list[list[str]]:
    found = access.node_at(paths.checked(path))
    return [[path, as_text(node)] for node in found if access.may_read(user, node)]
