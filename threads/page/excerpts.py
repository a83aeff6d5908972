"""The messages ahead of a chat's live end: those around one, a gap's, and earlier ones."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from nodes.errors import NotFound
from nodes.pages.views import user_of
from nodes.patches import Json
from nodes.sql.dialects import consistent
from threads import audience, reading, shapes
from threads.models import Thread
from threads.page import rendering
from threads.page.rendering import WINDOW

AROUND = 15  # Messages on each side.


def including(message_id: str, thread: Thread, document: Json) -> Json:
    """A snapshot with that message in it, if the thread still has it."""
    if not message_id or message_id in document["messages"]:
        return document
    with consistent():
        try:
            position = reading.message(thread, message_id).position
        except NotFound:
            return document
        placed = [m["position"] for m in document["messages"].values() if m["position"] is not None]
        if position is None or not placed:
            return document
        excerpt = _messages(thread, position - AROUND, min(position + AROUND + 1, placed[0]))
    return document | {"messages": {each["id"]: each for each in excerpt} | document["messages"]}


@never_cache
@login_required
def between(request: HttpRequest, path: str, after: int, before: int) -> HttpResponse:
    """Fills a gap from its start, or with `?up` from its end."""
    user = user_of(request)
    with consistent():
        thread = reading.find(user, path)
        after, before = min(after, thread.length), min(before, thread.length)
        start = max(after + 1, before - WINDOW) if "up" in request.GET else after + 1
        shown = _messages(thread, start, min(start + WINDOW, before))
    shape = audience.as_seen_by(user, thread, shapes.thread(thread))
    return HttpResponse(rendering.messages(shown, shape, after=after, before=before))


@never_cache
@login_required
def earlier(request: HttpRequest, path: str, before: int) -> HttpResponse:
    user = user_of(request)
    with consistent():
        thread = reading.find(user, path)
        before = min(before, thread.length)
        shown = _messages(thread, before - WINDOW, before)
    shape = audience.as_seen_by(user, thread, shapes.thread(thread))
    return HttpResponse(rendering.messages(shown, shape))


def _messages(thread: Thread, start: int, end: int) -> list[Json]:
    cells = reading.current(thread.pk).filter(position__gte=start, position__lt=end)
    whole = reading.whole(cells.defer("enclosures").order_by("position"))
    return [shapes.message(cell) for cell in whole]
