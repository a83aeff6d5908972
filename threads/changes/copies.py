"""A reader's own copy of a thread."""

import secrets

from nodes import access, paths
from nodes.access import User
from threads import enclosures, reading
from threads.changes import sources
from threads.changes.edits import Edit
from threads.models import FINISHED, UNSETTLED, Call, CallStatus, CellStatus, Thread

_COPIED = (
    *("role", "language", "text", "reasoning", "context_path", "attachments", "verdict", "error"),
    *("harness", "agent", "model", "effort", "started_at", "finished_at"),
)


def copy_messages(edit: Edit, user: User, source: Thread) -> None:
    """Copy what `user` can see. Attachments are read anew, as `user`, or left out."""
    sources.add(edit.thread, [source.pk])
    for cell in reading.whole(reading.current(source.pk).order_by("position")):
        status = cell.status
        if status in UNSETTLED:
            status = CellStatus.COMPLETED if cell.role == "user" else CellStatus.CANCELLED
        copy = edit.add(
            secrets.token_hex(8),
            position=edit.take_position(),
            status=status,
            enclosures=[new for old in enclosures.stored(cell) for new in _anew(user, old.path)],
            **{name: getattr(cell, name) for name in _COPIED},
        )
        if cell.calls:
            for call in cell.calls:
                call.pk, call.cell, call.delegation, call.changes = None, copy, "", []
                call.status = call.status if call.status in FINISHED else CallStatus.CANCELLED
            copy.calls = Call.objects.bulk_create(cell.calls)
            edit.change(copy, steps=cell.steps)


def _anew(user: User, path: str) -> list[enclosures.Enclosure]:
    found = access.node_at(paths.checked(path))
    return [enclosures.of(user, node) for node in found if access.may_read(user, node)]
