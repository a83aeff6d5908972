"""Replies that take long. Their view returns at once, and the rest happens on the event loop."""

from collections.abc import Awaitable, Callable

from asgiref.sync import SyncToAsync
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.decorators import async_only_middleware

Handler = Callable[[HttpRequest], Awaitable[HttpResponseBase]]


class Later(HttpResponse):
    """Stands in for what `reply` will return. That is cancelled if the client hangs up."""

    def __init__(self, reply: Callable[[], Awaitable[HttpResponseBase]]) -> None:
        super().__init__()
        self.reply = reply


@async_only_middleware
def middleware(respond: Handler) -> Handler:
    async def handle(request: HttpRequest) -> HttpResponseBase:
        response = await respond(request)
        if not isinstance(response, Later):
            return response
        release_thread()
        return await response.reply()

    return handle


def release_thread() -> None:
    """Django keeps a thread for each request until it ends. It makes another if it needs one."""
    request = SyncToAsync.thread_sensitive_context.get()
    if threads := SyncToAsync.context_to_thread_executor.pop(request, None):
        threads.shutdown(wait=False)
