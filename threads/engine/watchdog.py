"""The last resort, run by beat: for what neither a round nor a claim will put right."""

from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from threads import reading
from threads.changes.edits import Fenced, under_lease
from threads.engine import leases, settling, wakeups
from threads.engine.outcome import Ending
from threads.models import Thread


def patrol() -> None:
    settle_stalled()
    repair_cells()
    leases.forget_dead_workers()


def settle_stalled() -> None:
    """End rounds that a live worker holds without progress. Those of dead ones are recovered."""
    seconds = settings.MESH_STALL_SECONDS
    cutoff = timezone.now() - timedelta(seconds=seconds)
    stalled = leases.with_live_worker().filter(modified_at__lt=cutoff)
    for lease in stalled.values_list("pk", "epoch"):
        with suppress(Fenced), under_lease(*lease) as edit:
            if edit.thread.modified_at < cutoff:
                with translation.override(reading.response(edit.thread).language):
                    error = _("The round stalled: it made no progress for %(seconds)d seconds.")
                wakeups.tell_round(edit.thread, "abandon")
                settling.end_round(edit, Ending(error=error % {"seconds": seconds}))


def repair_cells() -> None:
    for lease in Thread.objects.filter(unwritten__isnull=False).values_list("pk", "epoch"):
        with suppress(Fenced), under_lease(*lease) as edit:
            settling.repair(edit)
