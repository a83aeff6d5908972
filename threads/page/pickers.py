"""What the composer offers to pick. The page's script shows which of it is picked."""

from typing import NamedTuple

from django.utils.translation import gettext_lazy as _

from harnesses import catalog, registry
from harnesses.providers.offers import choices
from nodes import paths
from nodes.access import User
from nodes.patches import Json
from threads.agents import finding, shipped
from threads.agents.schemas import AGENT

MAX_AGENTS = 500
EFFORTS = {
    "low": _("Low effort"),
    "medium": _("Medium effort"),
    "high": _("High effort"),
    "max": _("Most effort"),
}


class Option(NamedTuple):
    value: str  # Empty for the default.
    label: str


def offered(user: User) -> Json:
    harnesses = catalog.offered(user)
    efforts = {name: EFFORTS.get(name, name) for each in harnesses for name in each.efforts}
    return {
        "harnesses": harnesses,
        "efforts": efforts,
        "agents": _agents(user),
        "choices": choices(user),
    }


def preset(user: User, agent: str, composer: Json) -> Json:
    """The picks for a chat with that agent."""
    picks = {"agent": finding.agent(user, agent, user.username).pick}
    if not registry.resolve(composer["harness"]).supports_agent_selection:
        picks["harness"] = registry.DEFAULT.id
    return picks


def _agents(user: User) -> list[tuple[str, list[Option]]]:
    """By category, after those without one. A stranger's cannot pass for the site's own."""
    groups = {
        "": [Option("" if name == shipped.DEFAULT else name, name) for name in shipped.AGENTS]
    }
    rows = finding.readable(user, AGENT).exclude(
        path__in=[f.path for f in finding.SHIPPED.values()]
    )
    for path, name, category in rows.values_list("path", "name", "content__category")[:MAX_AGENTS]:
        place = paths.partition(path)
        label = name if place == user.username else f"{name} ({place})"
        groups.setdefault(str(category or ""), []).append(Option(path, label))
    return sorted(groups.items(), key=lambda group: group[0].casefold())
