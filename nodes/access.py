"""Who may do what with a node. `decide` is the rule; every way in asks it through this module."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from django.contrib.auth.models import AbstractUser
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from nodes import groups, paths
from nodes.errors import Forbidden, NotFound
from nodes.models import Grant, MeshNode
from nodes.models import Role as Role
from nodes.sql.prepared import prepared
from nodes.sql.subtrees import Subtrees

User: TypeAlias = AbstractUser
Node = TypeVar("Node", bound=MeshNode)


class Rule(NamedTuple):
    kind: str
    role: int
    denied: bool


def role(user: User, path: str) -> Role:
    """Being staff gives no role. A user is always admin of their own home."""
    if not user.is_active or paths.partition(path) == paths.BIN:
        return Role.NONE
    if paths.partition(path) == user.username:
        return Role.ADMIN
    above = Grant.objects.filter(node__path__in=paths.lineage(path))
    return decide(path, _rules(above.filter(_given_to(user) | Q(kind=Grant.Kind.PRIVATE))))


def may_read(user: User, node: MeshNode) -> bool:
    return _reaches(user, node) and role(user, node.path) >= Role.VIEWER


def readable(user: User, node: str = "") -> Q:
    """`may_read` as a condition on nodes, or on rows whose node is at the prefix `node`."""
    own = Q(**{f"{node}owner_only": False}) | Q(**{f"{node}owner": user.pk})
    return Q(Subtrees(reach(user), f"{node}path")) & own


def reach(user: User) -> dict[str, list[str]]:
    """The subtrees that `user` can read, each with those inside it that they cannot."""
    if not user.is_active:
        return {}
    rules = _rules(Grant.objects.filter(_given_to(user)))
    shared = [at for at in rules if paths.partition(at) not in (paths.BIN, user.username)]
    rules = {at: rules[at] for at in shared}
    if partitions := {paths.partition(at): () for at in shared}:
        private = Grant.objects.filter(Subtrees(partitions, "node__path"), kind=Grant.Kind.PRIVATE)
        for at, found in _rules(private).items():
            rules[at] = [*rules.get(at, ()), *found]
    holes: dict[str, list[str]] = {user.username: []}
    root_of: dict[str, str | None] = {}  # For each path with rules: the open subtree it is in.
    for at in sorted(rules):
        outer = next((root_of[p] for p in reversed(paths.lineage(at)) if p in root_of), None)
        root_of[at] = (outer or at) if decide(at, rules) else None
        if root_of[at] == at:
            holes[at] = []
        elif outer and not root_of[at]:
            holes[outer].append(at)
    return holes


def require(user: User, path: str, needed: Role) -> None:
    held = role(user, path)
    if held is Role.NONE:
        raise missing(path)
    if held < needed and needed is Role.ADMIN:
        raise Forbidden(_("Only an admin of “%(path)s” can do that.") % {"path": path})
    if held < needed:
        raise Forbidden(_("You can read “%(path)s” but not change it.") % {"path": path})


@prepared
def node_at(path: str) -> QuerySet[MeshNode]:
    return MeshNode.objects.filter(path=path)


@prepared
def locked_node_at(path: str) -> QuerySet[MeshNode]:
    return MeshNode.objects.select_for_update().filter(path=path)


def find(
    at: Callable[[str], list[Node]], user: User, path: str, needed: Role = Role.VIEWER
) -> Node:
    """The node that `at` finds at `path`. One that `user` may not read does not exist for them."""
    path = paths.checked(path)
    for node in at(path):
        if _reaches(user, node):
            require(user, path, needed)
            return node
    raise missing(path)


def missing(path: str) -> NotFound:
    return NotFound(_("There is nothing at “%(path)s”.") % {"path": path})


def decide(path: str, rules: Mapping[str, Sequence[Rule]]) -> Role:
    """Walk from the root. At each step: forget all if it is private, add grants, apply denies.

    A deny takes away its role and those above it, and a deeper grant gives them back.
    """
    held: set[int] = set()
    for here in (rules.get(at, ()) for at in paths.lineage(path)):
        if any(rule.kind == Grant.Kind.PRIVATE for rule in here):
            held.clear()
        held |= {rule.role for rule in here if not rule.denied}
        ceiling = min((rule.role for rule in here if rule.denied), default=Role.ADMIN + 1)
        held = {each for each in held if each < ceiling}
    return Role(max(held, default=Role.NONE))


def _reaches(user: User, node: MeshNode) -> bool:
    return not node.owner_only or node.owner_id == user.pk


def _rules(grants: QuerySet[Grant]) -> dict[str, list[Rule]]:
    rules = defaultdict(list)
    for path, kind, given, denied in grants.values_list("node__path", "kind", "role", "denied"):
        rules[path].append(Rule(kind, given, denied))
    return dict(rules)


def _given_to(user: User) -> Q:
    return Q(user=user.pk) | Q(group__in=groups.of(user.pk)) | Q(kind=Grant.Kind.EVERYONE)
