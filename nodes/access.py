"""Who may do what with a node. Every way in asks `role`."""

from collections.abc import Callable
from enum import IntEnum
from typing import TypeAlias, TypeVar

from django.contrib.auth.models import AbstractUser
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from nodes import paths
from nodes.errors import Forbidden, NotFound
from nodes.models import MeshNode
from nodes.prepared import prepared

User: TypeAlias = AbstractUser
Node = TypeVar("Node", bound=MeshNode)


class Role(IntEnum):
    NONE = 0
    VIEWER = 1
    EDITOR = 2
    ADMIN = 3


def role(user: User, path: str) -> Role:
    """A user is admin of their own home. Being staff gives no access to content."""
    return Role.ADMIN if user.is_active and paths.partition(path) == user.username else Role.NONE


def require(user: User, path: str, needed: Role) -> None:
    held = role(user, path)
    if held is Role.NONE:
        raise missing(path)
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
    require(user, path, needed)
    for node in at(path):
        return node
    raise missing(path)


def missing(path: str) -> NotFound:
    return NotFound(_("There is nothing at “%(path)s”.") % {"path": path})
