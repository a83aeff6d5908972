"""Running uploaded imports, each in a process of its own, so that no answer waits for the GIL.

Any worker starts what is due. A process that dies loses its lease, and the next goes on from the
report, which was stored together with what it counts.
"""

import os
import subprocess
import sys
import threading
from datetime import timedelta
from pathlib import Path

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from nodes.sql.prepared import prepared
from threads.changes import wakeups
from threads.transfer.models import UNDER_WAY, Import, ImportStatus, Piece

MAX_RUNNING = 2  # On the whole site, and one for each user.
ATTEMPTS = 3
LEASE = timedelta(seconds=15)
KEPT = timedelta(days=30)


class Ended(Exception):
    """The import was cancelled, or another process has taken it over."""


def nudge(job: Import) -> None:
    """Beat does the same now and then."""
    lapsed = job.status == ImportStatus.RUNNING and job.alive_until < timezone.now()
    if job.status == ImportStatus.QUEUED or lapsed:
        wakeups.send("threads.tend_imports")


def tend() -> None:
    if not _any_import():
        return
    lapsed = Import.objects.filter(alive_until__lt=Now())
    stuck = Q(status=ImportStatus.UPLOADING) | Q(
        status=ImportStatus.RUNNING, attempts__gte=ATTEMPTS
    )
    for job in lapsed.filter(stuck):
        with translation.override(job.language):
            end(lapsed.filter(stuck, pk=job.pk), ImportStatus.FAILED, _why_stuck(job))
    while job_and_epoch := _claim():
        _start(*job_and_epoch)
    _discard_pieces()
    if (
        old := Import.objects.filter(alive_until__lt=Now() - KEPT).exclude(status__in=UNDER_WAY)
    ).exists():
        old.delete()


def held(import_id: int, epoch: int) -> QuerySet[Import]:
    return Import.objects.filter(pk=import_id, epoch=epoch, status=ImportStatus.RUNNING)


def end(imports: QuerySet[Import], status: ImportStatus, error: str = "") -> None:
    imports.filter(status__in=UNDER_WAY).update(status=status, error=error)
    wakeups.send("threads.tend_imports")


@prepared
def _any_import() -> QuerySet[Import]:
    return Import.objects.only("pk")[:1]


def _why_stuck(job: Import) -> str:
    if job.status == ImportStatus.UPLOADING:
        return _("The upload of “%(name)s” broke off.") % {"name": job.name}
    return _(
        "The import of “%(name)s” broke off %(attempts)d times at the same place. "
        "What had gone in is kept."
    ) % {"name": job.name, "attempts": ATTEMPTS}


def _claim() -> tuple[int, int] | None:
    alive = Q(status=ImportStatus.RUNNING, alive_until__gte=Now())
    waiting = Import.objects.filter(status__in=[ImportStatus.QUEUED, ImportStatus.RUNNING])
    if not waiting.exclude(alive).exists():
        return None
    with transaction.atomic():
        list(waiting.select_for_update().order_by("pk").values("pk"))  # Claims take turns.
        busy = list(waiting.filter(alive).values_list("owner", flat=True))
        due = waiting.exclude(owner__in=busy).filter(attempts__lt=ATTEMPTS)
        job = due.order_by("pk").first()
        if job is None or len(busy) >= MAX_RUNNING:
            return None
        waiting.filter(pk=job.pk).update(
            status=ImportStatus.RUNNING,
            epoch=job.epoch + 1,
            attempts=F("attempts") + 1,
            alive_until=Now() + 2 * LEASE,  # It has yet to start.
        )
    return job.pk, job.epoch + 1


def _start(import_id: int, epoch: int) -> None:
    search = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", "threads.transfer", str(import_id), str(epoch)],
        stdin=subprocess.PIPE,  # It ends when this closes, and so with this process.
        env=os.environ | {"PYTHONPATH": os.pathsep.join(search)},
        start_new_session=True,
    )

    def reap() -> None:
        child.wait()
        child.communicate()
        wakeups.send("threads.tend_imports")

    threading.Thread(target=reap, name="import", daemon=True).start()


def _discard_pieces() -> None:
    """A few at a time, so that neither a transaction nor the task is long."""
    spent = Piece.objects.exclude(upload__status__in=UNDER_WAY).values_list("pk", flat=True)
    if some := list(spent[:16]):
        Piece.objects.filter(pk__in=some).delete()
        wakeups.send("threads.tend_imports")
