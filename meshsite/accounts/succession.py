"""Who becomes admin of a space, or of a private part of one, when its last admin leaves."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Q, QuerySet

from meshsite.models import User
from nodes import access, audit, groups, operations, paths
from nodes.models import Grant, MeshNode, Role
from nodes.sql.subtrees import children_of, within


class Succession(NamedTuple):
    node: MeshNode
    heir: User | None
    shared: bool  # If not, it was the leaver's alone, and goes with them.


def plan(user: User) -> list[Succession]:
    """For each place of which `user` is the only active admin."""
    spaces = MeshNode.objects.filter(children_of(""), node_type=operations.SPACE)
    in_spaces = set(spaces.values_list("path", flat=True))
    private = Grant.objects.filter(kind=Grant.Kind.PRIVATE).values("node")
    roots = MeshNode.objects.filter(Q(pk__in=spaces) | Q(pk__in=private), access.readable(user))
    planned = []
    for node in roots.exclude(path__contains="/_").order_by("path"):
        if paths.partition(node.path) in in_spaces and access.role(user, node.path) == Role.ADMIN:
            heir = next(_members(node, user), None)
            if not (heir and access.role(heir, node.path) == Role.ADMIN):
                planned.append(Succession(node, heir, bool(heir) or _is_shared(node, user)))
    return planned


def hand_over(actor: User | None, succession: Succession) -> None:
    node, heir, _shared = succession
    if heir:
        operations.lock_partitions(node.path)
        own = {"role": Role.ADMIN, "denied": False}
        node.grants.update_or_create(kind=Grant.Kind.USER, user=heir, defaults=own)
    if heir and access.role(heir, node.path) == Role.ADMIN:  # A deny for their group may remain.
        audit.record(actor, "admin_inherited", user_id=heir.pk, node_id=node.pk)
        return
    admins = User.objects.filter(is_superuser=True, is_active=True).values_list("pk", flat=True)
    for admin in list[int | None](admins) or [None]:
        audit.record(actor, "left_without_admin", user_id=admin, node_id=node.pk)


def _members(node: MeshNode, leaver: User) -> Iterator[User]:
    """The highest role first. Within it the earliest grant, and then the site's admins."""
    given = node.grants.filter(denied=False, role__gt=Role.NONE).order_by("-role", "pk")
    for grant in given:
        others = _reached_by(grant).filter(is_active=True).exclude(pk=leaver.pk)
        for member in others.order_by("-is_superuser", "pk"):
            if access.role(member, node.path):
                yield member


def _reached_by(grant: Grant) -> QuerySet[User]:
    if grant.user_id:
        return User.objects.filter(pk=grant.user_id)
    if not grant.group_id:
        return User.objects.all()
    return User.objects.filter(pk__in=groups.members(grant.group_id))


def _is_shared(node: MeshNode, leaver: User) -> bool:
    grants = Grant.objects.filter(within(node.path, "node__path"), denied=False, role__gt=Role.NONE)
    others = MeshNode.objects.filter(within(node.path)).exclude(owner=leaver)
    return grants.exclude(user=leaver).exists() or others.exists()
