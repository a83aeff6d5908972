"""A node in the panel beside a chat. The node's own socket keeps it current."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from nodes import access, operations, paths
from nodes.access import Role
from nodes.errors import Refusal
from nodes.pages.previews import content_of
from nodes.pages.views import PAGE, opened, user_of
from threads.models import Cell, Thread


@never_cache
@login_required
def beside(request: HttpRequest) -> HttpResponse:
    user, path = user_of(request), request.GET.get("path", "")
    try:
        node = opened(request, path)
    except Refusal as refusal:
        context = {"name": paths.last(path), "problem": str(refusal)}
        return render(request, "chat/beside.html", context, status=refusal.status)
    if node.node_type in (Thread.NODE_TYPE, Cell.NODE_TYPE):
        return HttpResponse(status=204)  # A chat takes the whole page.
    shown = {"name": node.name, "node": node, "children": access.children(user, node.path)[:PAGE]}
    shown["can_edit"] = access.role(user, node.path) >= Role.EDITOR
    return render(request, "chat/beside.html", content_of(operations.shape(node)) | shown)
