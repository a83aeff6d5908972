"""Answers probes under any host name, since monitors ask by address. Counts all other requests."""

import logging
import time
from contextlib import suppress

from django.conf import settings
from django.db import Error
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.utils.crypto import constant_time_compare
from django.utils.decorators import async_only_middleware

from meshsite.accounts import tokens
from meshsite.middleware import Handler
from meshsite.monitoring import readiness, tallies
from nodes.errors import Unavailable
from nodes.live import runtime
from threads.models import Thread

log = logging.getLogger(__name__)


@async_only_middleware
def monitor(respond: Handler) -> Handler:
    named = {"healthz": _healthy, "readyz": _ready, "metrics": _metrics}
    probes = {f"{settings.MESH_PREFIX}/{name}": probe for name, probe in named.items()}

    async def handle(request: HttpRequest) -> HttpResponseBase:
        if probe := probes.get(request.path_info):
            try:
                return await probe(request)
            except Error:
                return _not_ready(["database"])
        began = time.monotonic()
        response = await respond(request)
        _record(request, response.status_code, time.monotonic() - began)
        return response

    return handle


def _record(request: HttpRequest, status: int, seconds: float) -> None:
    route = request.resolver_match.route if request.resolver_match else "other"
    tallies.count("requests", route, str(status))
    tallies.observe("request_seconds", seconds, route)
    facts = {"route": route, "status": status, "seconds": round(seconds, 3)}
    log.debug("A request was answered", extra={"facts": facts})


async def _healthy(request: HttpRequest) -> HttpResponse:
    try:
        await runtime.read(Thread.objects.exists)
    except Error:
        return _error(Unavailable.status, Unavailable.code, str(Unavailable()))
    return JsonResponse({"status": "ok"})


async def _ready(request: HttpRequest) -> HttpResponse:
    missing = await runtime.read(readiness.missing)
    return _not_ready(missing) if missing else JsonResponse({"status": "ok"})


def _not_ready(missing: list[str]) -> HttpResponse:
    return _error(503, "not_ready", f"The site has no {' and no '.join(missing)}.", missing=missing)


async def _metrics(request: HttpRequest) -> HttpResponse:
    header, secret = request.headers.get("Authorization", ""), settings.MESH_METRICS_TOKEN
    if not (secret and constant_time_compare(header, f"Bearer {secret}")):
        found = await runtime.read(tokens.authenticate, header)
        if not (found and found[0].is_superuser):
            status, code = (403, "forbidden") if found else (401, "not_authenticated")
            return _error(status, code, "Send MESH_METRICS_TOKEN or an admin’s token, as a bearer.")
    from meshsite.monitoring import metrics  # Most sites are never scraped.

    with suppress(Error):  # A full disk is no reason to go blind.
        await runtime.write(tallies.store)
    text = await runtime.read(metrics.exposition)
    return HttpResponse(text, content_type="text/plain; version=0.0.4; charset=utf-8")


def _error(status: int, code: str, detail: str, **more: object) -> HttpResponse:
    response = JsonResponse({"code": code, "detail": detail, **more}, status=status)
    response._has_been_logged = True  # type: ignore[attr-defined]  # Or each probe would be.
    return response
