"""The sidebar's chats and notifications. The browser sorts rows in, and groups them by day."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from nodes.access import User
from nodes.inputs import parse_object
from nodes.live.sockets import data, swap
from nodes.pages.forms import for_script
from nodes.pages.views import user_of
from nodes.patches import Json
from threads import lists, operations, reading, shapes
from threads.inputs import Done, ThreadUpdate

ROWS = 50  # That load at a time.


def shelves(user: User) -> dict[str, SafeString]:
    return {shelf: _rows(user, shelf) for shelf in ("pinned", "recent")}


def unread(user: User) -> dict[int, str]:
    return {pk: shapes.page_url(path) for pk, path in lists.unread(user).items()}


def frame(hint: Json, watched_path: str | None) -> str:
    """What a page is sent for a hint. Who is watching a chat needs no notification of it."""
    match hint["type"]:
        case "listed":
            return data(list={"row": _row(hint["row"])})
        case "unlisted":
            return data(list={"gone": hint["id"]})
        case "relisted":
            return data(list={"stale": True})
        case "notified" if hint["notification"]["thread"] != watched_path:
            return swap("toasts", "beforeend", render_to_string("chat/notification.html", hint))
    return ""


@never_cache
@login_required
def current(request: HttpRequest) -> HttpResponse:
    """For a page that has not been listening."""
    user = user_of(request)
    return JsonResponse({"shelves": shelves(user), "unread": unread(user)})


@never_cache
@login_required
def more(request: HttpRequest, shelf: str, at: str = "", last: str = "") -> HttpResponse:
    return HttpResponse(_rows(user_of(request), shelf, (int(at), int(last)) if at else None))


@require_http_methods(["PATCH", "DELETE"])
@login_required
@for_script
def change(request: HttpRequest, path: str) -> HttpResponse:
    """What a row's menu does. It answers as a `frame` would, for pages that have no socket."""
    user = user_of(request)
    if request.method == "DELETE":
        thread = reading.find(user, path)
        operations.delete_thread(user, path)
        return JsonResponse({"gone": thread.pk})
    if "done" in (fields := parse_object(request.body)):
        thread = operations.mark_thread_done(user, path, Done.parse(fields).done)
    else:
        thread = operations.update_thread(user, path, ThreadUpdate.parse(fields))
    in_no_list = thread.parent_id or thread.unlisted
    return JsonResponse({} if in_no_list else {"row": _row(lists.row(thread))})


@never_cache
@login_required
def notifications(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    latest = shapes.notifications(reading.notifications(user).order_by("-pk")[:20])
    waiting = set(lists.unread(user).values())
    context = {"notifications": latest, "any_unread": bool(waiting)}
    for notification in latest:  # Of each unread chat, the latest.
        notification["unread"] = notification["thread"] in waiting
        waiting.discard(notification["thread"])
    return render(request, "chat/notifications.html", context)


@require_POST
@login_required
def read_all(request: HttpRequest) -> HttpResponse:
    operations.mark_all_read(user_of(request))
    return notifications(request)


def _row(row: Json) -> str:
    context = {"row": row, "url": shapes.page_url(row["path"])}
    return render_to_string("chat/thread_row.html", context).strip()


def _rows(user: User, shelf: str, after: tuple[int, int] | None = None) -> SafeString:
    rows = lists.page(user, shelf, ROWS + 1, after)
    html = "".join(map(_row, rows[:ROWS]))
    if len(rows) > ROWS:
        html += render_to_string("chat/older.html", {"last": rows[ROWS - 1]}).strip()
    return mark_safe(html)
