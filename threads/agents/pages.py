"""The list of agents and skills, and their editor. `forms` holds what changes them."""

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache

from harnesses.outside.tools import offered
from harnesses.providers.offers import choices
from nodes import access, operations, paths
from nodes.access import Role, User
from nodes.errors import NotFound
from nodes.models import MeshNode
from nodes.pages.views import PAGE, opened, stamp, user_of
from nodes.patches import Json
from nodes.sql.subtrees import within
from threads.agents import finding
from threads.agents.schemas import AGENT, ANY, SKILL, TOOL_NAMES

CHOICES = 500
WEB_TOOLS = {"web_search", "fetch_page"}
TOOL_LABELS = {
    "search": gettext_lazy("Search the workspace"),
    "get": gettext_lazy("Read documents"),
    "create": gettext_lazy("Create documents"),
    "patch": gettext_lazy("Rewrite documents"),
    "edit_content": gettext_lazy("Edit passages"),
    "move": gettext_lazy("Move and rename"),
    "copy": gettext_lazy("Make copies"),
    "delete": gettext_lazy("Move to the bin"),
    "submit_message": gettext_lazy("Write to other chats"),
    "web_search": gettext_lazy("Search the web"),
    "fetch_page": gettext_lazy("Read web pages"),
}


@never_cache
@login_required
def listing(request: HttpRequest) -> HttpResponse:
    """Their own come first, so that what others share cannot bury them."""
    user = user_of(request)
    nodes = finding.readable(user, AGENT) | finding.readable(user, SKILL)
    nearness = Case(When(within(user.username), then=0), When(within(AGENT), then=1), default=2)
    page = Paginator(nodes.order_by(nearness, "path"), PAGE).get_page(request.GET.get("page"))
    rows: Json = {AGENT: [], SKILL: []}
    for node in page:
        top, can_edit = paths.partition(node.path), access.role(user, node.path) >= Role.EDITOR
        place = {user.username: _("Your home"), AGENT: _("Built in")}.get(top, top)
        rows[node.node_type].append({"node": node, "place": place, "can_edit": can_edit})
    context = {"page": page, "agents": rows[AGENT], "skills": rows[SKILL]}
    return render(request, "agents/list.html", context)


@never_cache
@login_required
def new(request: HttpRequest, kind: str) -> HttpResponse:
    """`?from=` fills it in as a duplicate of that node."""
    context: Json = {"places": _places(user_of(request), kind)}
    if "from" not in request.GET:
        return _editor(request, kind, {}, context)
    original = of_kind(opened(request, request.GET["from"]), kind)
    name = _("%(name)s copy") % {"name": original.name}
    context["name"] = name if kind == AGENT else "-".join(name.split())
    return _editor(request, kind, original.content, context)


@never_cache
@login_required
def edit(request: HttpRequest, kind: str, path: str) -> HttpResponse:
    node = of_kind(opened(request, path, Role.EDITOR), kind)
    context = {"node": node, "name": node.name, "seen": stamp(node)}
    context["servers"] = list(dict.fromkeys(tool.destination for tool in offered(node.path, ())))
    return _editor(request, kind, node.content, context)


def of_kind(node: MeshNode, kind: str) -> MeshNode:
    if node.node_type != kind:
        sentence = _("“%(path)s” is not of the type %(type)s.")
        raise NotFound(sentence % {"path": node.path, "type": kind})
    return node


def with_defaults(kind: str, content: Json) -> Json:
    return operations.SCHEMAS[kind]().model_dump() | content


def _editor(request: HttpRequest, kind: str, content: Json, context: Json) -> HttpResponse:
    context["content"] = content = with_defaults(kind, content)
    if kind == SKILL:
        return render(request, "agents/skill.html", context)
    off = WEB_TOOLS - {tool.spec.name for tool in offered("", WEB_TOOLS)}
    others = dict(finding.readable(user_of(request), AGENT).values_list("path", "name")[:CHOICES])
    context |= {
        "models": [choice.id for choice in choices(user_of(request)).all],
        "tools": [(name, TOOL_LABELS[name], name in off) for name in TOOL_NAMES],
        "delegates": _choices(others, content["delegates"]),
        "handoffs": _choices(others, content["handoffs"]),
    }
    return render(request, "agents/agent.html", context)


def _choices(agents: dict[str, str], picked: list[str]) -> list[Json]:
    """What is picked stays on offer even if this user cannot read it, so that saving keeps it."""
    shipped = {found.name: found.path for found in finding.SHIPPED.values()}
    picked = [shipped.get(each, each) for each in picked]
    labels = {ANY: _("Any agent")} | agents
    places = {path: paths.partition(path) for path in agents if path not in shipped.values()}
    return [
        {
            "value": value,
            "label": labels.get(value, value),
            "place": places.get(value),
            "picked": value in picked,
        }
        for value in dict.fromkeys([*labels, *picked])
    ]


def _places(user: User, kind: str) -> list[MeshNode]:
    """The spaces in which `user` can add one."""
    spaces = MeshNode.objects.filter(path__in=access.reach(user), node_type=operations.SPACE)
    return [
        space
        for space in spaces.order_by("path").defer("content")[:CHOICES]
        if access.role(user, f"{space.path}/{kind}") >= Role.EDITOR
    ]
