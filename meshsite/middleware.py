from collections.abc import Awaitable, Callable

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.db import Error, connections
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.utils.decorators import async_only_middleware
from django.utils.deprecation import MiddlewareMixin

from nodes import allowances
from nodes.errors import BadInput, Refusal, Unavailable
from nodes.live import runtime
from nodes.mishaps import as_refusal
from threads.models import Thread

Handler = Callable[[HttpRequest], Awaitable[HttpResponseBase]]

# A diagram is shown as a `data:` image, in which nothing can run or load.
POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


@async_only_middleware
def health_check(respond: Handler) -> Handler:
    """Answers /healthz under any name, since load balancers ask by address, and the rest only
    under the site's own."""

    async def handle(request: HttpRequest) -> HttpResponseBase:
        try:
            if request.path_info == f"{settings.MESH_PREFIX}/healthz":
                await runtime.read(Thread.objects.exists)
                return JsonResponse({"status": "ok"})
            request.get_host()
        except Error:
            return _refused(Unavailable())
        except DisallowedHost:
            return _refused(BadInput("To serve this address, set MESH_PUBLIC_URL to it."))
        return await respond(request)

    return handle


def _refused(refusal: Refusal) -> JsonResponse:
    return JsonResponse({"code": refusal.code, "detail": str(refusal)}, status=refusal.status)


class ConnectionMiddleware(MiddlewareMixin):
    """Django keeps a request's database connection until the client has read the response. A few
    slow clients would then hold the whole pool."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        connections.close_all()
        return response


class PageMiddleware(MiddlewareMixin):
    """Gives every page the content security policy, and a refusal a page of its own."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response.headers.setdefault("Content-Security-Policy", POLICY)
        if user := getattr(request, "_cached_user", None):  # Only if the view has looked it up.
            allowances.identify(user.pk)
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if refusal := as_refusal(error):
            return render(request, "refused.html", {"detail": str(refusal)}, status=refusal.status)
        return None
