"""What staff and the site do to threads that they cannot read."""

from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone, translation

from nodes.access import User
from nodes.errors import Refusal
from nodes.live.changes import hint, user_group
from threads import reading
from threads.changes.edits import editing
from threads.engine import settling, watchdog
from threads.inputs import Resubmission
from threads.models import RUNNING, Status, StoredTerms, Thread
from threads.operations import steps
from threads.operations.messages import resubmit_message


@transaction.atomic
def stop_for_staff(thread_id: int) -> None:
    """Staff run the site, and so can stop a thread that they cannot read."""
    for thread in Thread.objects.select_for_update().filter(pk=thread_id):
        with editing(thread) as edit:
            steps.stop(edit)


@transaction.atomic
def retry_for_staff(thread_id: int) -> bool:
    """End the wait for a limit, or run a failed round again as its owner would, if they could."""
    # Not a program's: it has had its error, and the round would lack its history.
    for thread in Thread.objects.select_for_update().filter(pk=thread_id, unlisted=False):
        if thread.retry_at:
            with editing(thread) as edit:
                edit.make_due()
            return True
        # A failed sub-thread has given its parent that outcome already.
        if thread.failed_at and thread.status == Status.IDLE and not thread.parent_id:
            asked = reading.current(thread.pk).filter(role="user").latest("position")
            with suppress(Refusal), translation.override(asked.language):  # It may name the path.
                resubmit_message(thread.owner, thread.path, asked.message_id, Resubmission())
                return True
    return False


def lift_budgets() -> None:
    """After a change to the daily limits. The watchdog would do the same a few seconds later."""
    watchdog.lift_budgets()


@transaction.atomic
def halt_threads_of(user: User) -> None:
    """End all of a user's rounds, whether they run, are due or wait. Parents come first."""
    busy = Q(status__in=RUNNING) | Q(retry_at__isnull=False)
    for thread in Thread.objects.select_for_update().filter(busy, asker=user.pk).order_by("pk"):
        thread.refresh_from_db()  # Its parent may just have stopped it.
        with editing(thread) as edit:
            settling.halt(edit)


def ready_to_leave(path: str, deleting: bool, **signal: object) -> None:
    """Lock the threads in a subtree that is moving. Their rounds go on, unless it is to the bin."""
    leaving = steps.locked_within(path)
    for owner_id in {thread.owner_id for thread in leaving if not deleting}:
        hint(user_group(owner_id), {"type": "relisted"})
    for thread in leaving:
        if deleting:
            thread.refresh_from_db()  # Its parent may just have stopped it.
            with editing(thread) as edit:
                settling.halt(edit)
            hint(user_group(thread.owner_id), {"type": "unlisted", "id": thread.pk})


def expire_programs_threads() -> None:
    """They are in no list, so nobody else would. One that went on loses only its terms."""
    before = timezone.now() - timedelta(days=settings.MESH_COMPLETION_DAYS)
    old = StoredTerms.objects.filter(cell__started_at__lt=before)
    while batch := [*old.values_list("pk", "cell__thread")[:500]]:
        for pk, thread_id in batch:
            with transaction.atomic():
                for thread in Thread.objects.select_for_update().filter(pk=thread_id):
                    if thread.length <= 2 and thread.active_at < before:
                        steps.delete(thread)
                StoredTerms.objects.filter(pk=pk).delete()
