"""Giving and taking roles, and showing who has one and why."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from django.contrib.auth import get_user_model
from django.contrib.auth.models import Group
from django.db import transaction
from django.utils.translation import gettext as _

from nodes import access, audit, operations, paths
from nodes.access import Role, User
from nodes.errors import BadInput, Conflict, NotFound
from nodes.inputs import Input, storable
from nodes.live.subscriptions import check_now
from nodes.models import Grant, MeshNode
from nodes.patches import Json

# A subject is a user's name, or one of these, which no name can be.
EVERYONE, GROUP_PREFIX = "*", "group:"


class Share(Input):
    role: Literal["viewer", "editor", "admin"]
    denied: bool = False


def grant(user: User, path: str, subject: str, share: Share) -> None:
    """Give `subject` a role here and below, or deny them that role and those above it."""
    with _changing(user, path) as node:
        values = {"role": Role[share.role.upper()], "denied": share.denied}
        given, _new = node.grants.update_or_create(**_subject(subject), defaults=values)
        _audit(user, "role_denied" if share.denied else "role_granted", given)


def revoke(user: User, path: str, subject: str) -> None:
    with _changing(user, path) as node:
        if not (given := node.grants.filter(**_subject(subject)).first()):
            sentence = _("“%(name)s” has no grant on this node. One from above ends with a deny.")
            raise NotFound(sentence % {"name": subject})
        _audit(user, "role_revoked", given)
        given.delete()


def set_private(user: User, path: str, private: bool) -> None:
    """A private node inherits no role. Whoever makes it so stays its admin."""
    with _changing(user, path) as node:
        if private:
            close(node, user)
        else:
            node.grants.filter(kind=Grant.Kind.PRIVATE).delete()
        audit.record(user, "made_private" if private else "made_inheriting", node_id=node.pk)


def close(node: MeshNode, admin: User) -> None:
    """At home `admin` needs no grant, but will if the node is moved out of it."""
    node.grants.get_or_create(kind=Grant.Kind.PRIVATE)
    own = {"role": Role.ADMIN, "denied": False}
    node.grants.update_or_create(kind=Grant.Kind.USER, user_id=admin.pk, defaults=own)


def private_folder(user: User, name: str) -> str:
    """The path of one in their home that nobody else can read. Takes the home's lock."""
    operations.lock_partitions(user.username)
    number, path = 1, f"{user.username}/{name}"
    while access.node_at(path):
        rules = Grant.objects.filter(node__path=path, denied=False).exclude(user=user.pk)
        if {*rules.values_list("kind", flat=True)} == {Grant.Kind.PRIVATE}:
            return path
        path = f"{user.username}/{name} ({(number := number + 1)})"
    close(operations.create(user, path, operations.NodeFields(node_type=operations.FOLDER)), user)
    return path


def applying(path: str) -> list[Json]:
    """The grants that decide access to `path`, from the outermost in."""
    rows = Grant.objects.filter(node__path__in=paths.lineage(path))
    grants = list(rows.select_related("node", "user", "group").order_by("node__path", "pk"))
    private = [grant.node.path for grant in grants if grant.kind == Grant.Kind.PRIVATE]
    shapes = [_shape(grant) for grant in grants if grant.node.path >= max(private, default="")]
    [top] = access.node_at(paths.partition(path))
    if top.node_type == operations.HOME:
        owner = {"kind": "home", "subject": top.path, "role": "admin", "denied": False}
        shapes.insert(0, owner | {"path": top.path})
    return shapes


def is_shared(user: User, path: str) -> bool:
    """Whether anyone but `user` may have a role at `path`."""
    given = (g for g in applying(path) if g["role"] and not g["denied"])
    return any(grant["subject"] != user.username for grant in given)


@contextmanager
def _changing(user: User, path: str) -> Iterator[MeshNode]:
    with transaction.atomic():
        operations.lock_partitions(path)
        node = access.find(access.node_at, user, path, Role.ADMIN)
        if paths.is_satellite(node.path) and node.node_type != "Thread":
            raise BadInput(_("This node cannot be shared by itself."))
        yield node
        if access.role(user, node.path) < Role.ADMIN:  # Or a node could be left with no admin.
            raise Conflict(_("You cannot end your own admin role. Another admin can."))
        check_now()


def _audit(user: User, action: str, given: Grant) -> None:
    to = {"user_id": given.user_id, "group_id": given.group_id}
    detail = f"{Role(given.role).name.lower()}, {given.kind}"
    audit.record(user, action, detail, node_id=given.node_id, **to)


def _subject(name: str) -> Json:
    name = storable(name)
    if name == EVERYONE:
        return {"kind": Grant.Kind.EVERYONE}
    if name.startswith(GROUP_PREFIX):
        for group in Group.objects.filter(name=name.removeprefix(GROUP_PREFIX)):
            return {"kind": Grant.Kind.GROUP, "group": group}
    for user in get_user_model().objects.filter(username=name):
        return {"kind": Grant.Kind.USER, "user": user}
    raise NotFound(_("There is no user or group “%(name)s”.") % {"name": name})


def _shape(grant: Grant) -> Json:
    subject = EVERYONE if grant.kind == Grant.Kind.EVERYONE else None
    if grant.user:
        subject = grant.user.username
    elif grant.group:
        subject = GROUP_PREFIX + grant.group.name
    return {
        "kind": grant.kind,
        "subject": subject,
        "role": Role(grant.role).name.lower() if grant.role else None,
        "denied": grant.denied,
        "path": grant.node.path,
    }
