"""Pages that show the workspace. `forms` holds what changes it."""

from typing import Any, cast

from django.contrib.auth.decorators import login_required
from django.core.paginator import Page, Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from nodes import access, authors, catalogs, diffs, operations, paths, sharing, tree
from nodes.access import Role, User
from nodes.errors import BadInput
from nodes.files.readers.base import ENCODINGS
from nodes.models import MeshNode
from nodes.pages.hits import MESSAGE, message_url, shown
from nodes.pages.previews import content_of
from nodes.patches import Json
from nodes.search import run
from nodes.search.language import parse

PAGE = 100
HITS = 30
DIFF_LINES = 5000


@never_cache
@login_required
def node(request: HttpRequest, path: str) -> HttpResponse:
    user, found = user_of(request), opened(request, path)
    if found.node_type == "Thread":
        return redirect("chat", found.path)
    if found.node_type == MESSAGE:
        return redirect(message_url(found.path))
    chats = access.children(user, f"{found.path}/_Thread").filter(node_type="Thread")
    context = content_of(operations.shape(found)) | {
        "children": _page(request, access.children(user, found.path)),
        "chats": [] if found.path == user.username else chats.order_by("-pk")[:PAGE],
        "seen": stamp(found),
        "encodings": ENCODINGS.values(),
    }
    return _show(request, "node", found, context)


@never_cache
@login_required
def edit(request: HttpRequest, path: str) -> HttpResponse:
    found = opened(request, path, Role.EDITOR)
    context = {"text": operations.document_text(found), "seen": stamp(found)}
    return _show(request, "edit", found, context)


@never_cache
@login_required
def history(request: HttpRequest, path: str, number: int | None = None) -> HttpResponse:
    found = opened(request, path)
    versions = found.versions.select_related("author").defer("content").order_by("-number")
    latest = versions.first()
    version = operations.version_of(found, number or (latest.number if latest else 0))
    page = _page(request, versions)
    threads = authors.readable_threads(user_of(request), page)
    rows = [(each, threads.get(each.thread_id)) for each in page]
    context = {"versions": page, "rows": rows, "version": version, "latest": latest}
    diff = diffs.of_version(version)
    shown = {"diff": diff[:DIFF_LINES], "is_partial": len(diff) > DIFF_LINES}
    return _show(request, "history", found, context | shown)


@never_cache
@login_required
def access_list(request: HttpRequest, path: str) -> HttpResponse:
    found = opened(request, path)
    grants = sharing.applying(found.path)
    private = any(g["kind"] == "private" and g["path"] == found.path for g in grants)
    context = {"grants": grants, "private": private, "node": found}
    context["is_admin"] = access.role(user_of(request), found.path) is Role.ADMIN
    return render(request, "workspace/access.html", context)


@never_cache
@login_required
def bin(request: HttpRequest) -> HttpResponse:
    entries = _page(request, tree.binned(user_of(request)).order_by("-deleted_at"))
    return _show(request, "bin", None, {"entries": entries, "days": tree.BIN_DAYS})


@never_cache
@login_required
def search(request: HttpRequest) -> HttpResponse:
    query = request.GET.get("q", "").strip()
    try:
        user, parsed = user_of(request), parse(query)
        hits, problem = shown(user, parsed, run.hits(user, parsed, HITS)) if query else [], ""
    except BadInput as error:
        hits, problem = [], str(error)
    return _show(request, "search", None, {"query": query, "hits": hits, "problem": problem})


def stamp(node: MeshNode) -> str:
    """What an editor saw. With the id, since another document may take the path meanwhile."""
    return f"{node.pk}.{node.version}"


def user_of(request: HttpRequest) -> User:
    return cast(User, request.user)


def opened(request: HttpRequest, path: str, needed: Role = Role.VIEWER) -> MeshNode:
    return access.find(access.node_at, user_of(request), path, needed)


def _show(request: HttpRequest, page: str, node: MeshNode | None, context: Json) -> HttpResponse:
    user = user_of(request)
    places = MeshNode.objects.filter(path__in=access.reach(user)).defer("content")
    context["places"] = places.exclude(
        Q(path=user.username) | Q(owner__username=catalogs.SITE)
    ).order_by("path")[:500]
    if node:
        # Only the folders that they can open are links.
        above = MeshNode.objects.filter(path__in=paths.lineage(node.path)).defer("content")
        links = {each.path for each in access.only_readable(user, above)}
        trail = [(paths.last(p), p in links and p) for p in paths.lineage(node.path)[:-1]]
        role = access.role(user, node.path)
        context |= {"node": node, "trail": trail, "can_edit": role >= Role.EDITOR}
    return render(request, f"workspace/{page}.html", context)


def _page(request: HttpRequest, rows: QuerySet[Any]) -> Page[Any]:
    return Paginator(rows, PAGE).get_page(request.GET.get("page"))
