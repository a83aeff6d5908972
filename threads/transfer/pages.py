from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from nodes.pages.forms import for_script
from nodes.pages.views import user_of
from threads.transfer import jobs, receiving, uploads
from threads.transfer.incoming.reports import Report
from threads.transfer.models import UNDER_WAY, Import
from threads.transfer.outgoing import downloads

SHOWN = 20


@never_cache
@login_required
def transfer(request: HttpRequest) -> HttpResponse:
    latest = uploads.own(user_of(request)).order_by("-pk")[:SHOWN]
    return render(request, "transfer/page.html", {"imports": [*map(_context, latest)]})


@never_cache
@login_required
def one_import(request: HttpRequest, import_id: int) -> HttpResponse:
    user = user_of(request)
    job = (uploads.cancel if request.method == "POST" else uploads.find)(user, import_id)
    jobs.nudge(job)
    return render(request, "transfer/import.html", {"import": _context(job)})


@require_POST
@login_required
@for_script
def upload(request: HttpRequest, import_id: int | None = None) -> JsonResponse:
    user = user_of(request)
    job = (
        receiving.append(user, import_id, request) if import_id else receiving.begin(user, request)
    )
    return JsonResponse(uploads.shape(job), status=202)


@login_required
def export_chat(request: HttpRequest, path: str, form: str) -> HttpResponse:
    return downloads.thread(user_of(request), path, form)


@login_required
def export_account(request: HttpRequest) -> HttpResponseBase:
    return downloads.account(user_of(request))


def _context(job: Import) -> dict[str, object]:
    report = Report.model_validate(job.report)
    uploaded = job.received == job.size
    return {
        "job": job,
        "report": report,
        "under_way": job.status in UNDER_WAY,
        "percent": int(100 * (report.fraction if uploaded else job.received / job.size)),
        "unlisted": report.failed - len(report.problems),
    }
