"""Who may do what with a node. `decide` is the rule; every way in asks it through this module."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress
from typing import NamedTuple, TypeAlias, TypeVar

from django.contrib.auth.models import AbstractUser
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from nodes import groups, paths
from nodes.errors import Forbidden, NotFound
from nodes.models import Grant, MeshNode
from nodes.models import Role as Role
from nodes.sql.prepared import prepared
from nodes.sql.subtrees import Subtrees, children_of, within

User: TypeAlias = AbstractUser
Node = TypeVar("Node", bound=MeshNode)

BATCH = 2000  # Paths in one query.
_RULE = ("kind", "role", "denied")


class Rule(NamedTuple):
    kind: str
    role: int
    denied: bool


def role(user: User, path: str) -> Role:
    """Being staff gives no role. A user is always admin of their own home."""
    return roles([(user, path)])[0]


def roles(asked: Sequence[tuple[User, str]]) -> list[Role]:
    """Each user's role at each path. Many take no more queries than one."""
    open_to_grants = [(user.pk, path) for user, path in asked if _fixed_role(user, path) is None]
    above = sorted({at for _user, path in open_to_grants for at in paths.lineage(path)})
    users = {user for user, _path in open_to_grants}
    given: dict[tuple[str, int | None, int | None], list[Rule]] = defaultdict(list)
    for start in range(0, len(above), BATCH):
        grants = Grant.objects.filter(node__path__in=above[start : start + BATCH])
        grants = grants.filter(Q(user=None) | Q(user__in=users))
        for at, user_id, group_id, *rule in grants.values_list(
            "node__path", "user", "group", *_RULE
        ):
            given[at, user_id, group_id].append(Rule(*rule))
    teams = groups.of_each(users) if any(group for _at, _user, group in given) else {}

    def granted(user_id: int, path: str) -> Role:
        whom = [(None, None), (user_id, None), *((None, team) for team in teams.get(user_id, ()))]
        rules = {
            at: [rule for who in whom for rule in given.get((at, *who), ())]
            for at in paths.lineage(path)
        }
        return decide(path, rules)

    fixed = ((_fixed_role(user, path), user.pk, path) for user, path in asked)
    return [granted(user, path) if held is None else held for held, user, path in fixed]


def may_read(user: User, node: MeshNode) -> bool:
    return may_each_read([(user, node)])[0]


def may_each_read(asked: Sequence[tuple[User, MeshNode]]) -> list[bool]:
    held = roles([(user, node.path) for user, node in asked])
    return [_reaches(*pair) and role >= Role.VIEWER for pair, role in zip(asked, held, strict=True)]


def only_readable(user: User, nodes: Iterable[Node]) -> list[Node]:
    """For a few nodes that are at hand. It costs the same however many grants `user` has."""
    nodes = list(nodes)
    return [*compress(nodes, may_each_read([(user, node) for node in nodes]))]


def first_readable(user: User, rows: QuerySet[Node], count: int) -> list[Node]:
    """For rows that `user` can nearly always read, such as their own."""
    found = list(rows[:count])
    if only_readable(user, found) == found:
        return found
    return list(rows.filter(readable(user))[:count])


def readable(user: User, node: str = "", *, under: str = "") -> Q:
    """`may_read` as a condition on nodes, or on rows whose node is at the prefix `node`.

    With `under` it holds only within that path, and so needs only the grants that bear on it.
    """
    own = Q(**{f"{node}owner_only": False}) | Q(**{f"{node}owner": user.pk})
    return Q(Subtrees(reach(user, under), f"{node}path")) & own


def children(user: User, path: str) -> QuerySet[MeshNode]:
    """What `user` finds in a folder, in order, without the chats about it."""
    inside = MeshNode.objects.filter(readable(user, under=path), children_of(path))
    return inside.exclude(path=f"{path}/_Thread").order_by("path").defer("content")


def reach(user: User, under: str = "") -> dict[str, list[str]]:
    """The subtrees that `user` can read, each with those inside it that they cannot."""
    if not user.is_active:
        return {}
    if paths.partition(under) == user.username:
        return {under: []}
    grants = Grant.objects.all()
    if under:
        grants = grants.filter(within(under, "node__path") | Q(node__path__in=paths.lineage(under)))
    rules = _rules(grants.filter(_given_to(user)))
    shared = [at for at in rules if paths.partition(at) not in (paths.BIN, user.username)]
    rules = {at: rules[at] for at in shared}
    if partitions := {paths.partition(at): () for at in shared}:
        private = grants.filter(Subtrees(partitions, "node__path"), kind=Grant.Kind.PRIVATE)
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
    return _part_under(under, holes) if under else holes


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
    for here in filter(None, map(rules.get, paths.lineage(path))):
        if any(rule.kind == Grant.Kind.PRIVATE for rule in here):
            held.clear()
        held |= {rule.role for rule in here if not rule.denied}
        ceiling = min((rule.role for rule in here if rule.denied), default=Role.ADMIN + 1)
        held = {each for each in held if each < ceiling}
    return Role(max(held, default=Role.NONE))


def _fixed_role(user: User, path: str) -> Role | None:
    """Where no grant has a say."""
    if not user.is_active or paths.partition(path) == paths.BIN:
        return Role.NONE
    return Role.ADMIN if paths.partition(path) == user.username else None


def _part_under(top: str, holes: Mapping[str, list[str]]) -> dict[str, list[str]]:
    overlapping = (r for r in holes if paths.is_within(r, top) or paths.is_within(top, r))
    open_at_top = (r for r in overlapping if not any(paths.is_within(top, h) for h in holes[r]))
    return {max(root, top): holes[root] for root in open_at_top}


def _reaches(user: User, node: MeshNode) -> bool:
    return not node.owner_only or node.owner_id == user.pk


def _rules(grants: QuerySet[Grant]) -> dict[str, list[Rule]]:
    rules = defaultdict(list)
    for path, kind, given, denied in grants.values_list("node__path", *_RULE):
        rules[path].append(Rule(kind, given, denied))
    return dict(rules)


def _given_to(user: User) -> Q:
    return Q(user=user.pk) | Q(group__in=groups.of(user.pk)) | Q(kind=Grant.Kind.EVERYONE)
