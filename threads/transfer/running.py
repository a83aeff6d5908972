"""What an import's own process does."""

import logging
import os
import resource
import select
import signal
import sys
import threading
import traceback
from contextlib import suppress

from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.utils import translation
from django.utils.translation import gettext as _

from nodes.errors import Forbidden, Refusal
from nodes.live import runtime
from threads.transfer import jobs, pieces
from threads.transfer.incoming.importer import Importer, devote_process
from threads.transfer.incoming.reports import Report
from threads.transfer.models import Import, ImportStatus

log = logging.getLogger(__name__)

RENEW_SECONDS = 2
# Past these the process dies, which costs the import an attempt.
STALL_SECONDS = 15 * 60
MAX_MEMORY = 4 * 2**30


def run(import_id: int, epoch: int) -> None:
    devote_process()
    signal.alarm(STALL_SECONDS)
    with suppress(ValueError):  # It is lower already, or the system does not have it.
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    runtime.leave_pool()
    held = jobs.held(import_id, epoch)
    threading.Thread(target=_keep_lease, args=[held], daemon=True).start()
    try:
        for job in held.select_related("owner"):
            with translation.override(job.language):
                _import(job, held)
    except jobs.Ended:
        pass
    except Exception as error:  # Its text could quote the export, so the log gets only its place.
        where = "".join(traceback.format_tb(error.__traceback__))
        log.error("Import %d broke off with %s at:\n%s", import_id, type(error).__name__, where)
        with suppress(*runtime.OUTAGE):
            held.update(alive_until=Now())


def _import(job: Import, held: QuerySet[Import]) -> None:
    report = Report.model_validate(job.report)
    before = report.read

    def note() -> None:
        signal.alarm(STALL_SECONDS)
        further = {"attempts": 1} if report.read > before else {}
        if not held.filter(owner__is_active=True).update(report=report.model_dump(), **further):
            raise jobs.Ended

    try:
        if not job.owner.is_active:
            raise Forbidden(_("The account was deactivated."))
        Importer(job.owner, pieces.opened(job), job.name, report, note).run()
    except Refusal as refusal:
        held.update(status=ImportStatus.FAILED, error=str(refusal))
    else:
        held.update(status=ImportStatus.FINISHED)


def _keep_lease(held: QuerySet[Import]) -> None:
    """Until the import is no longer this process's, or the worker that started it is gone."""
    runtime.leave_pool()
    try:
        while not select.select([sys.stdin], [], [], RENEW_SECONDS)[0]:
            if not held.update(alive_until=Now() + jobs.LEASE):
                return
        held.update(alive_until=Now(), attempts=F("attempts") - 1)  # A restart costs no attempt.
    finally:
        os._exit(0)
