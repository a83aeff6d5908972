"""Who holds which round, by the database's clock."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from nodes.sql.dialects import repeatable
from nodes.sql.prepared import prepared
from threads.engine.watcher import Lease
from threads.models import RUNNING, Status, Thread, Worker

RENEW_SECONDS = 1
LEASE_SECONDS = 3
UNSYNCED_VERSIONS = 10_000  # SQLite syncs after 1,000 pages, and each version takes one.
_UNTIL = Now() + timedelta(seconds=LEASE_SECONDS)


@repeatable()
def renew(worker_id: str) -> None:
    """Renew all of a worker's leases in one write."""
    if not _renew(worker_id):
        Worker.objects.create(pk=worker_id, alive_until=_UNTIL)


def held(worker_id: str) -> dict[Lease, bool]:
    """A worker's leases, and whether each round is to stop."""
    return {Lease(t.pk, t.epoch): bool(t.requested_status) for t in _held_by(worker_id)}


def note_progress(lease: Lease) -> None:
    """Tell the watchdog that a round with nothing to write is alive."""
    Thread.objects.filter(pk=lease.thread_id, epoch=lease.epoch).update(modified_at=timezone.now())


def with_live_worker() -> QuerySet[Thread]:
    return _executing().filter(worker__in=_alive())


def release_lapsed() -> bool:
    """Free the rounds of dead workers for a new claim, at the cost of an attempt each."""
    return bool(_any_lapsed()) and _release(_lapsed(), crashes=F("crashes") + 1)


def release_all() -> None:
    """For a process that knows itself to be the only one, and so need not wait for a lapse."""
    Worker.objects.all().delete()
    # A power cut may have taken versions that viewers hold, and no number may mean two states.
    running = Thread.objects.filter(Q(status__in=RUNNING) | Q(retry_at__isnull=False))
    running.update(version=F("version") + UNSYNCED_VERSIONS)
    release_lapsed()


def release(lease: Lease) -> None:
    """Free a round that a live worker has let go of, which costs no attempt."""
    _release(Thread.objects.filter(pk=lease.thread_id, epoch=lease.epoch))


def hand_over(worker_id: str) -> None:
    _release(_executing().filter(worker=worker_id), wait=True)
    Worker.objects.filter(pk=worker_id).delete()


def forget_dead_workers() -> None:
    Worker.objects.filter(alive_until__lt=Now() - timedelta(minutes=1)).delete()


@transaction.atomic
def _release(threads: QuerySet[Thread], wait: bool = False, **more: object) -> bool:
    locked = threads.select_for_update(skip_locked=not wait).order_by("pk")
    found = Thread.objects.filter(pk__in=list(locked.values_list("pk", flat=True)))
    return bool(found.update(worker="", epoch=F("epoch") + 1, **more))


@prepared
def _worker(worker_id: str) -> QuerySet[Worker]:
    return Worker.objects.filter(pk=worker_id)


_renew = _worker.updating(alive_until=_UNTIL)


@prepared
def _held_by(worker_id: str) -> QuerySet[Thread]:
    return _executing().filter(worker=worker_id).only("epoch", "requested_status")


@prepared
def _any_lapsed() -> QuerySet[Thread]:
    return _lapsed().only("epoch")[:1]


def _lapsed() -> QuerySet[Thread]:
    return _executing().exclude(worker="").exclude(worker__in=_alive())


def _executing() -> QuerySet[Thread]:
    return Thread.objects.filter(status=Status.EXECUTING)


def _alive() -> QuerySet[Worker]:
    return Worker.objects.filter(alive_until__gt=Now())
