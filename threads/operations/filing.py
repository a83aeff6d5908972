"""Naming, marking and deleting a thread."""

from django.db import transaction
from django.db.models import F
from django.utils.translation import gettext as _

from nodes.access import Role, User
from nodes.errors import BadInput, Conflict
from nodes.live.changes import hint, user_group
from nodes.live.subscriptions import check_now
from nodes.models import MeshNode
from threads import reading
from threads.engine import settling
from threads.inputs import ThreadUpdate
from threads.models import RUNNING, Status, Thread
from threads.operations import steps


def update_thread(user: User, path: str, update: ThreadUpdate) -> Thread:
    """Rename it, pin it, or mark it as read. Its path and its place in time stay."""
    if update.name == "":
        raise BadInput(_("A chat’s name cannot be empty."))
    with steps.edit_own(user, path, Role.EDITOR if update.name else Role.VIEWER) as edit:
        if (edit.thread.parent_id or edit.thread.unlisted) and (update.pinned or update.unread):
            raise Conflict(_("This thread is in no list, so it cannot be pinned or unread."))
        edit.set(**update.model_dump(exclude_none=True))
        if update.name:
            edit.set(named=True)
    return edit.thread


@transaction.atomic
def mark_all_read(user: User) -> None:
    """Not an edit for each, since there may be thousands. Their viewers take new snapshots."""
    unread = Thread.objects.filter(asker=user.pk, unread=True)
    locked = [*unread.select_for_update().order_by("pk").values_list("pk", flat=True)]
    MeshNode.objects.filter(pk__in=locked).update(version=F("version") + 1)
    Thread.objects.filter(pk__in=locked).update(unread=False)
    hint(user_group(user.pk), {"type": "relisted"})
    check_now()


def mark_thread_done(user: User, path: str, done: bool) -> Thread:
    with steps.edit_own(user, path) as edit:
        if edit.thread.status in RUNNING:
            raise Conflict(_("A round is running. Stop it, or wait for it to end."))
        if done:
            settling.give_up_waiting(edit)
            edit.drain(reading.queue(edit.thread.pk))  # What waited behind a limit is kept as sent.
            edit.set(status=Status.DONE, unread=False)
        elif edit.thread.status == Status.DONE:
            edit.set(status=Status.IDLE, active_at=edit.now)
    return edit.thread


@transaction.atomic
def delete_thread(user: User, path: str) -> None:
    thread = reading.find(user, path, to_change=True)
    if thread.awaited_by:
        raise Conflict(_("Another thread is waiting for this one. Stop it first."))
    steps.delete(thread)
