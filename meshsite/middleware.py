from collections.abc import Awaitable, Callable

from django.core.exceptions import DisallowedHost
from django.db import connections
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.utils.decorators import async_only_middleware
from django.utils.deprecation import MiddlewareMixin

from nodes import allowances
from nodes.errors import BadInput
from nodes.mishaps import as_refusal

Handler = Callable[[HttpRequest], Awaitable[HttpResponseBase]]

# A diagram is shown as a `data:` image, in which nothing can run or load.
POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


@async_only_middleware
def own_hosts_only(respond: Handler) -> Handler:
    """Django would refuse another name without saying what to do."""

    async def handle(request: HttpRequest) -> HttpResponseBase:
        try:
            request.get_host()
        except DisallowedHost:
            detail = "To serve this address, set MESH_PUBLIC_URL to it."
            return JsonResponse({"code": BadInput.code, "detail": detail}, status=BadInput.status)
        return await respond(request)

    return handle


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
