from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from nodes.errors import NotFound
from nodes.pages.views import user_of
from nodes.patches import Json
from threads import audience, composers, operations, reading, shapes
from threads.changes import placing
from threads.inputs import PICKS
from threads.page import calls, excerpts, pickers, rendering
from threads.page.rendering import WINDOW


@never_cache
@login_required
def new_chat(request: HttpRequest) -> HttpResponse:
    user, about = user_of(request), request.GET.get("about") or None
    node = composers.node(user, composers.path_for(user, about))
    composer = composers.read(user, node).model_dump()
    chat = {"path": node.path, "version": node.version, "composer": composer}
    if about and placing.will_be_shared(user, about):
        chat["shared_in"] = about
    if agent := request.GET.get("agent"):
        chat["preset"] = pickers.preset(user, agent, composer)
    return _chat_page(request, chat)


@never_cache
@login_required
def chat(request: HttpRequest, path: str) -> HttpResponse:
    user = user_of(request)
    found = reading.find(user, path)
    thread = audience.snapshot(user, found, WINDOW)
    thread = excerpts.including(request.GET.get("at", ""), found, thread)
    parts = {
        "header": rendering.header(thread),
        "conversation": rendering.conversation(thread),
        "activity": rendering.activity(thread),
    }
    if rendering.is_own(thread):
        return _chat_page(request, thread | parts)
    return render(request, "chat/shared.html", {"chat": thread | parts})


@never_cache
@login_required
def sub_thread(request: HttpRequest, path: str) -> HttpResponse:
    user = user_of(request)
    thread = reading.find(user, path)
    document = audience.snapshot(user, thread, WINDOW) | {"element": "inline"}
    return HttpResponse(rendering.conversation(document))


@never_cache
@login_required
def call(request: HttpRequest, path: str, message_id: str, number: int) -> HttpResponse:
    user = user_of(request)
    thread = reading.find(user, path)
    message = shapes.message(reading.message(thread, message_id), whole=True)
    if number >= len(message["tool_calls"]):
        raise Http404
    shape = audience.as_seen_by(user, thread, shapes.thread(thread))
    return HttpResponse(calls.call(rendering.context_of(message, shape), number))


@never_cache
@login_required
def change(request: HttpRequest, path: str, message_id: str, node_id: int) -> HttpResponse:
    user = user_of(request)
    changed = reading.change(reading.message(reading.find(user, path), message_id), node_id)
    try:
        context = reading.diff(user, changed)
    except NotFound as gone:
        context = {"problem": str(gone)}
    return render(request, "chat/diff.html", context)


@require_POST
@login_required
def copy(request: HttpRequest, path: str) -> HttpResponse:
    return redirect(shapes.page_url(operations.copy_thread(user_of(request), path).path))


def _chat_page(request: HttpRequest, chat: Json) -> HttpResponse:
    chat["picks"] = {name: chat["composer"][name] for name in PICKS}
    return render(request, "chat/page.html", {"chat": chat} | pickers.offered(user_of(request)))
