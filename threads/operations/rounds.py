"""What an owner says to a round, or of what it did."""

from django.db import transaction
from django.utils.translation import gettext as _

from nodes.access import Role, User
from nodes.errors import Forbidden
from threads import reading
from threads.changes import undoing
from threads.changes.edits import editing
from threads.engine import approvals, settling
from threads.inputs import Decision
from threads.models import Thread
from threads.operations import steps


def stop_thread(user: User, path: str) -> Thread:
    """Ask the running round to stop, or end the wait for a limit to lift."""
    with steps.edit_own(user, path, Role.VIEWER) as edit:
        steps.stop(edit)
    return edit.thread


def abandon_thread(user: User, path: str) -> None:
    """Nobody waits for its answer any more. Unlike after a Stop, it has ended on return."""
    with steps.edit_own(user, path, Role.VIEWER) as edit:
        settling.halt(edit)


def decide_call(user: User, path: str, decision: Decision) -> Thread:
    """Approve or deny a tool call that waits for that."""
    with steps.edit_own(user, path, Role.EDITOR if decision.approved else Role.VIEWER) as edit:
        cell = reading.message(edit.thread, decision.message_id)
        approvals.decide(edit, cell, decision.call_id, decision.approved)
    return edit.thread


@transaction.atomic
def undo_change(user: User, path: str, message_id: str, node_id: int) -> None:
    """Take back what an answer did to one node."""
    thread = reading.find(user, path)
    if thread.owner_id != user.pk:
        raise Forbidden(_("Only its owner can change a thread."))
    cell = reading.message(thread, message_id)
    undoing.undo(user, cell, reading.change(cell, node_id)["id"])
    # Only now, since whatever changes a tree locks that before the threads in it.
    for locked in Thread.objects.select_for_update().filter(pk=thread.pk):
        with editing(locked) as edit:
            edit.show_calls(reading.message(locked, message_id))
