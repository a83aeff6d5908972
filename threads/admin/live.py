"""The live view: workers, the queue, and running, parked and failed rounds."""

from datetime import timedelta
from typing import Any, cast

from django import forms
from django.conf import settings
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Coalesce, Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext as _

from nodes.errors import BadInput
from nodes.patches import Json
from threads.admin.base import Dashboard
from threads.admin.states import ThreadAdmin
from threads.models import RUNNING, Status, Thread, Worker

ROWS = 50
FAILED_DAYS = 7
_SHOWN = ("pk", "owner__username", "root", "worker", "crashes", "waiting", "fault", "retry_at")


class Order(forms.Form):
    thread = forms.IntegerField(min_value=0, max_value=2**62)
    action = forms.ChoiceField(choices=[(name, name) for name in ("stop", "retry")])


@admin.register(Worker)
class LiveView(Dashboard[Worker]):
    def has_view_permission(self, request: HttpRequest, obj: Worker | None = None) -> bool:
        return self._threads.has_view_permission(request)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        self.require_view(request)
        may_steer = self._threads.has_steer_permission(request)
        if request.method == "POST":
            if not may_steer:
                raise PermissionDenied
            if not (order := Order(request.POST)).is_valid():
                raise BadInput(_("Name a thread, and whether to stop or retry it."))
            act = getattr(self._threads, order.cleaned_data["action"])
            act(request, Thread.objects.filter(pk=order.cleaned_data["thread"]))
            return redirect(request.path)
        return self.page(request, "admin/threads/live.html", may_steer=may_steer, **_state())

    @property
    def _threads(self) -> ThreadAdmin:
        return cast(ThreadAdmin, self.admin_site.get_model_admin(Thread))


def _state() -> Json:
    busy = Thread.objects.filter(status__in=RUNNING)
    running, queued = busy.exclude(worker=""), busy.filter(worker="", waiting="")
    waiting = Thread.objects.filter(status=Status.EXECUTING).exclude(waiting="").values("pk")
    refused = Thread.objects.filter(retry_at__isnull=False).values("pk")
    parked = Thread.objects.filter(pk__in=waiting.union(refused))  # An OR would use no index.
    lately = timezone.now() - timedelta(days=FAILED_DAYS)
    failed = Thread.objects.filter(failed_at__gte=lately, retry_at=None)
    # Asked for the idle ones, SQLite would go by the status index, through nearly all threads.
    failed = failed.exclude(status__in=[*RUNNING, Status.CANCELLED, Status.DONE])
    held = dict(running.values_list("worker").annotate(Count("pk")))
    workers = Worker.objects.annotate(alive=Q(alive_until__gt=Now())).order_by("pk").values()
    return {
        "workers": [{**worker, "rounds": held.get(worker["id"], 0)} for worker in workers],
        "slots": settings.MESH_MAX_ROUNDS,
        "users": busy.values("owner__username")
        .annotate(running=Count("pk", ~Q(worker="")), queued=Count("pk", Q(worker="", waiting="")))
        .order_by("-running", "-queued")[:10],
        "sections": [
            _section("running", _("Running"), running, F("modified_at")),
            _section("queued", _("Queued"), queued, Coalesce("queued_at", "modified_at")),
            _section("parked", _("Parked"), parked, F("modified_at")),
            _section("failed", _("Failed"), failed, F("failed_at"), "-since"),
        ],
    }


def _section(
    name: str, title: str, threads: QuerySet[Thread], since: Any, order: str = "since"
) -> Json:
    # Running rounds go by id, since their times change with every token.
    rows = threads.values(*_SHOWN, since=since).order_by("pk" if name == "running" else order)
    return {"name": name, "title": title, "count": threads.count(), "rows": list(rows[:ROWS])}
