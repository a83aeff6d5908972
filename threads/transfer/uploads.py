"""An export's way into the database, in pieces, and what its owner can do with the import."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from nodes import operations as nodes
from nodes.access import User
from nodes.errors import BadInput, Conflict, NotFound, TooLarge, TooMany
from nodes.files.uploads import Source
from nodes.inputs import storable
from nodes.patches import Json
from threads.changes import queueing
from threads.transfer import jobs
from threads.transfer.incoming.reports import Report
from threads.transfer.models import UNDER_WAY, Import, ImportStatus, Piece

MAX_BYTES = 10 * 2**30
MAX_UNDER_WAY = 5  # For each user.
PIECE = 2**20
PATIENCE = timedelta(minutes=30)  # With an upload that has stopped.


def own(user: User) -> QuerySet[Import]:
    return Import.objects.filter(owner=user.pk)


def find(user: User, import_id: int) -> Import:
    for job in own(user).filter(pk=min(import_id, 2**62)):
        return job
    raise NotFound(_("You have no such import."))


@transaction.atomic
def begin(user: User, name: str, size: int) -> Import:
    name = " ".join(storable(name).split())[:255] or "export"
    if not size:
        raise BadInput(_("“%(name)s” is empty.") % {"name": name})
    if size > MAX_BYTES:
        sentence = _("“%(name)s” is larger than the limit of %(limit)d MB.")
        raise TooLarge(sentence % {"name": name, "limit": MAX_BYTES // 2**20})
    nodes.lock_partitions(user.username)
    if own(user).filter(status__in=UNDER_WAY).count() >= MAX_UNDER_WAY:
        sentence = _("You have %(limit)d imports under way. Wait for one to end, or cancel it.")
        raise TooMany(sentence % {"limit": MAX_UNDER_WAY})
    fields = {"status": ImportStatus.UPLOADING, "language": queueing.language()}
    return Import.objects.create(
        owner_id=user.pk, name=name, size=size, alive_until=Now() + PATIENCE, **fields
    )


def append(user: User, import_id: int, offset: int, source: Source) -> Import:
    """Store the bytes from `offset` on. Those that are there already are passed over, so a
    request can be repeated. With the last byte the import is queued."""
    while data := source.read(PIECE):
        with transaction.atomic():
            find(user, import_id)
            job = Import.objects.select_for_update().get(pk=import_id)
            _store(job, offset, data)
        offset += len(data)
    jobs.nudge(job := find(user, import_id))
    return job


def cancel(user: User, import_id: int) -> Import:
    """What has gone in stays."""
    jobs.end(own(user).filter(pk=find(user, import_id).pk), ImportStatus.CANCELLED)
    return find(user, import_id)


def shape(job: Import) -> Json:
    report = Report.model_validate(job.report)
    return {
        "id": job.pk,
        "name": job.name,
        "status": job.status,
        "size": job.size,
        "received": job.received,
        "progress": round(report.fraction, 3),
        "error": job.error or None,
        "report": report.model_dump(exclude={"fraction", "read"}),
        "created_at": job.created_at.isoformat(timespec="milliseconds"),
    }


def _store(job: Import, offset: int, data: bytes) -> None:
    end = offset + len(data)
    if end > job.size:
        raise BadInput(_("That is more than the %(size)d bytes announced.") % {"size": job.size})
    if end <= job.received:
        return
    if job.status != ImportStatus.UPLOADING:
        raise Conflict(_("This import has ended."))
    if offset > job.received:
        raise Conflict(_("The upload goes on at byte %(offset)d.") % {"offset": job.received})
    Piece.objects.create(upload=job, offset=job.received, data=data[job.received - offset :])
    status = ImportStatus.QUEUED if end == job.size else job.status
    Import.objects.filter(pk=job.pk).update(
        received=end, status=status, alive_until=Now() + PATIENCE
    )
