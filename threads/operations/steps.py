"""What several operations share."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from nodes import access
from nodes.access import Role, User
from nodes.errors import Conflict
from nodes.live.changes import hint, user_group
from nodes.sql.subtrees import within
from threads import reading
from threads.changes import wakeups
from threads.changes.edits import Edit, editing
from threads.engine import settling, watcher
from threads.models import Status, Thread
from threads.summaries import summary_of


@contextmanager
def edit_own(user: User, path: str, needed: Role = Role.EDITOR) -> Iterator[Edit]:
    """An owner who may now only read where the thread lies can still take things back."""
    try:
        with transaction.atomic(), editing(reading.find(user, path, to_change=True)) as edit:
            access.require(user, edit.thread.path, needed)
            yield edit
    except IntegrityError as error:
        if "one_message_per_id" not in str(error):  # Sent to two threads at the same moment.
            raise
        raise Conflict(_("This message id is used in another thread.")) from None


def locked_within(path: str) -> list[Thread]:
    return list(Thread.objects.select_for_update().filter(within(path)).order_by("pk"))


def stop(edit: Edit) -> None:
    thread = edit.thread
    if thread.status == Status.STARTING:
        watcher.stop_unclaimed(edit)
    elif thread.waiting:
        settling.interrupt(edit)
    elif thread.status == Status.EXECUTING:
        edit.set(requested_status=Status.CANCELLED)
        wakeups.tell_round(thread, "stop")
    elif thread.retry_at:
        settling.give_up_waiting(edit)
        edit.set(status=Status.CANCELLED)
        edit.run_queue()


def after_cut(edit: Edit) -> None:
    """Make the thread's own state agree with the messages that are left."""
    thread = edit.thread
    last = reading.current(thread.pk).filter(role="assistant").order_by("position").last()
    edit.set(summary=summary_of(last.status, last.text, last.error) if last else "")
    edit.set(fault="", failed_at=None)
    if thread.status == Status.STARTING:
        edit.set(status=Status.IDLE, queued_at=None)
    edit.run_queue()


def delete(thread: Thread) -> None:
    for each in locked_within(thread.path):
        wakeups.tell_round(each, "abandon")
    hint(user_group(thread.owner_id), {"type": "unlisted", "id": thread.pk})
    thread.delete()
