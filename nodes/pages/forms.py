"""The workspace's forms. Each posts through HTMX, so a refusal leaves what was typed in place."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from nodes import access, diffs, operations, sharing, tree
from nodes.errors import BadInput
from nodes.inputs import storable
from nodes.mishaps import as_refusal
from nodes.operations import DOCUMENT, FOLDER, SPACE, NodeFields
from nodes.pages import views
from nodes.pages.views import user_of
from nodes.search import index
from nodes.sharing import Share

View = Callable[..., HttpResponse]


def form(view: View) -> View:
    """Shows a refusal in the form's own `<output>`."""

    @require_POST
    @wraps(view)
    def handle(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            refuse_signed_out(request)
            return view(request, **arguments)
        except Exception as error:
            if refusal := as_refusal(error):
                return problem(str(refusal))
            raise

    return handle


def for_script(view: View) -> View:
    """Answers a refusal in JSON, and not with a page."""

    @wraps(view)
    def handle(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            return view(request, **arguments)
        except Exception as error:
            if not (refusal := as_refusal(error)):
                raise
        return JsonResponse({"code": refusal.code, "detail": str(refusal)}, status=refusal.status)

    return handle


def refuse_signed_out(request: HttpRequest) -> None:
    if not request.user.is_authenticated:
        raise BadInput(_("You are signed out. Sign in in another tab, then try again."))


@form
def create(request: HttpRequest, path: str = "") -> HttpResponse:
    name = _field(request, "name").strip()
    kind = (DOCUMENT if "document" in request.POST else FOLDER) if path else SPACE
    fields = NodeFields(node_type=kind, content={"text": ""} if kind == DOCUMENT else {})
    node = operations.create(user_of(request), f"{path}/{name}" if path else name, fields)
    return go("edit-node" if kind == DOCUMENT else "node", node.path)


@form
def save(request: HttpRequest, path: str) -> HttpResponse:
    text = _field(request, "text").replace("\r\n", "\n")
    with index.split_ahead(text), transaction.atomic():
        node = access.find(access.locked_node_at, user_of(request), path)
        if views.stamp(node) == _field(request, "version"):
            operations.patch(user_of(request), path, {"content": {"text": text}})
            return go("node", path)
    diff = diffs.between(operations.document_text(node), text)
    sentence = _(
        "Someone changed this document while you were editing, so yours is not saved yet. "
        "Saving again replaces theirs as shown below; theirs stays in the history."
    )
    return problem(sentence, diff=diff, seen=views.stamp(node))


@form
def move(request: HttpRequest, path: str) -> HttpResponse:
    return go("node", tree.move(user_of(request), path, _field(request, "to").strip()).path)


@form
def delete(request: HttpRequest, path: str) -> HttpResponse:
    tree.delete(user_of(request), path)
    return go("bin")


@form
def restore_version(request: HttpRequest, path: str, number: int) -> HttpResponse:
    return go("node", operations.restore_version(user_of(request), path, number).path)


@form
def restore(request: HttpRequest, node_id: int) -> HttpResponse:
    if "purge" in request.POST:
        tree.purge(user_of(request), node_id)
        return go("bin")
    return go("node", tree.restore(user_of(request), node_id, _field(request, "to").strip()).path)


@form
def share(request: HttpRequest, path: str) -> HttpResponse:
    user, subject, role = (
        user_of(request),
        _field(request, "subject").strip(),
        _field(request, "role"),
    )
    if "private" in request.POST:
        sharing.set_private(user, path, request.POST["private"] == "yes")
    elif "revoke" in request.POST:
        sharing.revoke(user, path, _field(request, "revoke"))
    else:
        fields = {"role": role.removeprefix("deny "), "denied": role.startswith("deny ")}
        sharing.grant(user, path, subject, Share.parse(fields))
    return views.access_list(request, path)


def _field(request: HttpRequest, name: str) -> str:
    return storable(request.POST.get(name, ""))


def go(page: str, *arguments: str) -> HttpResponse:
    return HttpResponse(headers={"HX-Redirect": reverse(page, args=arguments)})


def problem(sentence: str, **more: object) -> HttpResponse:
    response = HttpResponse(
        render_to_string("workspace/problem.html", {"problem": sentence} | more)
    )
    response["HX-Retarget"], response["HX-Reswap"] = "find output", "innerHTML"
    return response
