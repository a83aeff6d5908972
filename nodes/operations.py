"""Every change to a plain node. Threads have operations of their own."""

import json

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from nodes import access, patches, paths
from nodes.access import Role, User
from nodes.errors import BadInput, Conflict, Forbidden, Stale
from nodes.inputs import Content, Input, Label
from nodes.live.changes import Change, announce
from nodes.live.subscriptions import Snapshot
from nodes.models import MeshNode
from nodes.patches import Json
from nodes.prepared import update

HOME = "User"
DOCUMENT = "Markdown"
# Nodes of these types hold state that only the site's own operations may write.
MANAGED = {HOME, "Thread", "ThreadMessage", "ThreadComposer"}


class NodeFields(Input):
    node_type: Label
    name: Label = ""
    content: Content = {}


def shape(node: MeshNode) -> Json:
    return {
        "path": node.path,
        **_fields(node),
        "created_by": node.owner.username,
        "version": node.version,
    }


def snapshot(node_id: int) -> Snapshot:
    node = MeshNode.objects.select_related("owner").get(pk=node_id)
    return Snapshot(node.version, shape(node))


def make_home(user: User) -> None:
    MeshNode.objects.create(
        path=user.username, name=user.username, node_type=HOME, owner_id=user.pk
    )


@transaction.atomic
def put(
    user: User, path: str, fields: NodeFields, version: int | None = None
) -> tuple[MeshNode, bool]:
    """Create or replace a node. Returns it, and whether it is new."""
    path = paths.checked(path)
    access.require(user, path, Role.EDITOR)
    _refuse_managed(path, fields.node_type)
    values = _checked(fields, path)
    node, created = MeshNode.objects.select_for_update().get_or_create(
        path=path, defaults=values | {"owner_id": user.pk}
    )
    _refuse_managed(path, node.node_type)
    _refuse_stale(None if created else node, version)
    write(node, values)
    return node, created


@transaction.atomic
def patch(user: User, path: str, changes: Json, version: int | None = None) -> MeshNode:
    node = access.find(access.locked_node_at, user, path, Role.EDITOR)
    _refuse_managed(node.path, node.node_type)
    _refuse_stale(node, version)
    fields = NodeFields.parse(patches.apply(_fields(node), changes))
    _refuse_managed(node.path, fields.node_type)
    write(node, _checked(fields, node.path))
    return node


def write(node: MeshNode, values: Json) -> None:
    """Store `values` on a locked node and tell its viewers. A no-op moves nothing."""
    before = _fields(node)
    if patches.same(before, before | values):
        return
    for field, value in values.items():
        setattr(node, field, value)
    node.version += 1
    node.modified_at = timezone.now()
    update(node, [*values, "version", "modified_at"])
    announce(Change(node.pk, node.version, patches.between(before, _fields(node))))


def as_text(node: MeshNode) -> str:
    """What a model reads of a node."""
    if node.node_type == DOCUMENT:
        return str(node.content["text"])
    return json.dumps(_fields(node), ensure_ascii=False)


def _fields(node: MeshNode) -> Json:
    return {"name": node.name, "node_type": node.node_type, "content": node.content}


def _checked(fields: NodeFields, path: str) -> Json:
    if not (fields.node_type.isidentifier() and len(fields.node_type) <= 64):
        raise BadInput(_("A node type is one word of at most 64 letters, such as Markdown."))
    if fields.node_type == DOCUMENT and not isinstance(fields.content.get("text"), str):
        raise BadInput(_("A Markdown node needs its text in content.text."))
    return fields.model_dump() | {"name": fields.name or path.rpartition("/")[2][:255]}


def _refuse_managed(path: str, node_type: str) -> None:
    if node_type in MANAGED:
        raise Conflict(
            _("A node of type %(type)s changes only through its own operations.")
            % {"type": node_type}
        )
    if paths.is_satellite(path):
        raise Forbidden(_("Path segments that start with “_” are reserved for the site."))


def _refuse_stale(node: MeshNode | None, version: int | None) -> None:
    if version is not None and (node is None or node.version != version):
        raise Stale(_("The node is no longer at version %(version)d.") % {"version": version})
