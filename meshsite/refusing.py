"""Answers a refusal that no view has, in the form that its caller reads."""

import math
import sys
from io import BytesIO
from typing import Any

from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from nodes.errors import Refusal, TooFast
from nodes.mishaps import as_refusal
from nodes.pages import forms
from threads.completions import errors as openai_errors


def request_of(scope: Any) -> ASGIRequest:
    """The head of a request or a socket that Django has yet to see."""
    return ASGIRequest({"method": "GET", **scope}, BytesIO())


def refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """Reads nothing from the database, which may be the cause."""
    said, status = {"code": refusal.code, "detail": str(refusal)}, refusal.status
    response: HttpResponse
    if "HX-Request" in request.headers and request.method == "POST":
        response = forms.problem(str(refusal))
    elif "text/html" in request.headers.get("Accept", ""):
        response = HttpResponse(render_to_string("refused.html", said), status=status)
    elif request.path.removeprefix(settings.MESH_PREFIX).startswith("/v1/"):
        response = JsonResponse(openai_errors.shape(status, said), status=status)
    else:
        response = JsonResponse(said, status=status)
    if isinstance(refusal, TooFast):
        response["Retry-After"] = math.ceil(refusal.wait)
    response["Content-Length"] = len(response.content)
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    refusal = as_refusal(exception)
    return refused(request, refusal) if refusal else defaults.bad_request(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    """Middleware reads forms and stores sessions, and can so meet a full disk too."""
    refusal = as_refusal(sys.exception())
    return refused(request, refusal) if refusal else defaults.server_error(request)
