"""Saving an agent or a skill. As in the workspace, a refusal leaves what was typed in place."""

from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext as _

from nodes import access, diffs, operations
from nodes.access import Role
from nodes.errors import BadInput
from nodes.operations import NodeFields
from nodes.pages.forms import form, go
from nodes.pages.views import stamp, user_of
from nodes.patches import Json
from threads.agents.pages import of_kind, with_defaults
from threads.agents.schemas import SKILL


@form
def create(request: HttpRequest, kind: str) -> HttpResponse:
    user, fields = user_of(request), _fields(request.POST, kind)
    place = request.POST.get("place") or user.username
    operations.create(user, f"{place}/{kind}/{fields.name}", fields)
    return go("agents")


@form
def save(request: HttpRequest, kind: str, path: str) -> HttpResponse:
    user, fields = user_of(request), _fields(request.POST, kind)
    with transaction.atomic():
        node = of_kind(access.find(access.locked_node_at, user, path, Role.EDITOR), kind)
        if stamp(node) == request.POST.get("version"):
            operations.patch(user, path, fields.model_dump())
            return go("agents")
    theirs = _lines(node.name, with_defaults(kind, node.content))
    problem = _(
        "Someone changed this while you were editing, so yours is not saved yet. "
        "Saving again replaces theirs as shown below; theirs stays in the history."
    )
    diff = diffs.between(theirs, _lines(fields.name, fields.content))
    context = {"problem": problem, "diff": diff, "seen": stamp(node)}
    return render(request, "workspace/problem.html", context)


def _fields(posted: QueryDict, kind: str) -> NodeFields:
    name = posted.get("name", "").strip()
    if not name or "/" in name:
        raise BadInput(_("Give it a name, without a slash."))
    if kind == SKILL and len(name.split()) > 1:
        raise BadInput(_("A skill is called as /name, so its name cannot hold a space."))
    content = {
        field: posted.getlist(field) if isinstance(default, list) else posted.get(field, "").strip()
        for field, default in with_defaults(kind, {}).items()
    }
    # Under the name that the editor's script watches for unsaved work.
    content["instructions"] = posted.get("text", "").replace("\r\n", "\n")
    return NodeFields.parse({"node_type": kind, "name": name, "content": content})


def _lines(name: str, content: Json) -> str:
    """For a diff, in which each line of the instructions counts on its own."""
    settings = [
        f"{field}: {', '.join(value) if isinstance(value, list) else value}"
        for field, value in ({"name": name} | content).items()
        if field != "instructions"
    ]
    return "\n".join([*settings, "", content["instructions"]])
