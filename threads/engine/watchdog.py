"""The last resort, run by beat: for what neither a round nor a claim will put right."""

from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from harnesses.contract import Fault
from nodes.sql.prepared import prepared
from threads import reading
from threads.changes import wakeups
from threads.changes.edits import Fenced, under_lease
from threads.engine import leases, settling
from threads.engine.outcome import Ending
from threads.models import Chunk, Status, Thread
from threads.usage import budgets


def patrol() -> None:
    """Each look is a prepared one first, since most patrols find nothing."""
    if _any_silent(seconds=min(settings.MESH_STALL_SECONDS, settings.MESH_SILENCE_SECONDS)):
        settle_stalled()
    if _any_unwritten():
        repair_cells()
    if _any_put_off():
        lift_budgets()
    leases.forget_dead_workers()


def settle_stalled() -> None:
    """End rounds that a live worker holds without progress. Those of dead ones are recovered."""
    held = leases.with_live_worker()
    _settle_silent(held, settings.MESH_STALL_SECONDS)
    # A sub-thread keeps its parent waiting, so once it has begun to write it gets less time.
    writing = Exists(Chunk.objects.filter(cell=OuterRef("response")))
    _settle_silent(held.filter(writing, awaited_by__isnull=False), settings.MESH_SILENCE_SECONDS)


def _settle_silent(threads: QuerySet[Thread], seconds: float) -> None:
    cutoff = timezone.now() - timedelta(seconds=seconds)
    for lease in threads.filter(modified_at__lt=cutoff).values_list("pk", "epoch"):
        with suppress(Fenced), under_lease(*lease) as edit:
            if edit.thread.modified_at < cutoff:
                with translation.override(reading.response(edit.thread).language):
                    error = _("The round stalled: it made no progress for %(seconds)d seconds.")
                error %= {"seconds": seconds}
                wakeups.tell_round(edit.thread, "abandon")
                settling.end_round(edit, Ending(error=error, fault="stalled"))


def repair_cells() -> None:
    for lease in Thread.objects.filter(unwritten__isnull=False).values_list("pk", "epoch"):
        with suppress(Fenced), under_lease(*lease) as edit:
            settling.repair(edit)


def lift_budgets() -> None:
    """Run what waits for a daily limit that no longer holds, for whatever reason."""
    held = Thread.objects.filter(retry_at__isnull=False, fault=Fault.BUDGET)
    for user_id in set(held.values_list("asker", flat=True)):
        if not budgets.reached(user_id):
            for lease in held.filter(asker=user_id).order_by("retry_at").values_list("pk", "epoch"):
                with suppress(Fenced), under_lease(*lease) as edit:
                    if edit.thread.retry_at:
                        edit.make_due()


@prepared
def _any_silent(*, seconds: float) -> QuerySet[Thread]:
    cutoff = Now() - timedelta(seconds=seconds)
    return Thread.objects.filter(status=Status.EXECUTING, modified_at__lt=cutoff).only("epoch")[:1]


@prepared
def _any_unwritten() -> QuerySet[Thread]:
    return Thread.objects.filter(unwritten__isnull=False).only("epoch")[:1]


@prepared
def _any_put_off() -> QuerySet[Thread]:
    return Thread.objects.filter(retry_at__isnull=False).only("epoch")[:1]
