"""Which agent or skill a name or a path means to a user."""

from collections import Counter
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from nodes import access, paths
from nodes.access import User
from nodes.errors import NotFound
from nodes.models import MeshNode
from nodes.sql.prepared import prepared
from threads.agents import shipped
from threads.agents.schemas import AGENT, SKILL, Agent

MAX_SKILLS = 500  # That are offered for completion.


class Found(NamedTuple):
    path: str
    name: str
    agent: Agent

    @property
    def pick(self) -> str:
        """What a message names it by."""
        return self.name if paths.parent(self.path) == AGENT else self.path


SHIPPED = {name.casefold(): Found(f"{AGENT}/{name}", name, a) for name, a in shipped.AGENTS.items()}


def agent(user: User, picked: str, place: str) -> Found:
    """`place` is the path of the thread that asks. A shipped agent costs no query."""
    if found := SHIPPED.get(picked.casefold().removeprefix("agent/")):
        return found
    node = _node(user, AGENT, picked, place)
    if node is None:
        raise NotFound(_("There is no agent “%(name)s”.") % {"name": picked})
    return Found(node.path, node.name, Agent.parse(node.content))


def skill(user: User, picked: str, place: str) -> MeshNode | None:
    return _node(user, SKILL, picked, place)


def skills(user: User, place: str) -> dict[str, MeshNode]:
    """By the one word that calls each of them in the thread at `place`."""
    near = [node for node in nearby(user, place) if node.node_type == SKILL]
    every = [*readable(user, SKILL)[:MAX_SKILLS]]
    uses = Counter(name for node in every for name in {*map(str.casefold, _names(node))})
    found: dict[str, tuple[str, MeshNode]] = {}
    for node in near + every:
        for name in _names(node):
            if len(name.split()) == 1 and (node in near or uses[name.casefold()] == 1):
                found.setdefault(name.casefold(), (name, node))
                break
    return dict(found.values())


def readable(user: User, node_type: str) -> QuerySet[MeshNode]:
    return MeshNode.objects.filter(access.readable(user), node_type=node_type).order_by("path")


def nearby(user: User, place: str) -> list[MeshNode]:
    """The agents and skills in the user's home, then those in the space of the thread.

    Only these are suggested to a model: anyone can share a node with anyone, unasked.
    """
    partitions = dict.fromkeys([user.username, paths.partition(place)])
    found = (node for top in partitions for node in _between(f"{top}/", f"{top}0"))
    return access.only_readable(user, found)


def _node(user: User, node_type: str, picked: str, place: str) -> MeshNode | None:
    if "/" in picked:
        there = access.only_readable(user, access.node_at(paths.checked(picked)))
        return next((node for node in there if node.node_type == node_type), None)

    def named(node: MeshNode) -> bool:
        names = map(str.casefold, _names(node))
        return node.node_type == node_type and picked.casefold() in names

    if near := next(filter(named, nearby(user, place)), None):
        return near
    far = [*filter(named, readable(user, node_type).defer("content"))]
    return far[0] if len(far) == 1 else None


def _names(node: MeshNode) -> tuple[str, str]:
    return node.name, paths.last(node.path)


@prepared
def _between(low: str, high: str) -> QuerySet[MeshNode]:
    kinds = MeshNode.objects.filter(node_type__in=[AGENT, SKILL])
    return kinds.filter(path__gte=low, path__lt=high).order_by("path")
