"""Creating and changing a plain node. `tree` moves and deletes; threads have their own ways."""

import json
from contextlib import nullcontext

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from nodes import access, patches, paths
from nodes.access import Role, User
from nodes.errors import BadInput, Conflict, Forbidden, NotFound, Stale
from nodes.files import contents
from nodes.files.contents import FILE
from nodes.inputs import Content, Input, Label, refuse_excessive_content
from nodes.live.changes import Change, announce
from nodes.live.subscriptions import Snapshot
from nodes.models import Grant, MeshNode, Version
from nodes.patches import Json
from nodes.search import index, words
from nodes.sql.prepared import update
from nodes.sql.subtrees import children_of

HOME, SPACE, FOLDER, DOCUMENT = "User", "Space", "Folder", "Markdown"
# Nodes of these types hold state that only the site's own operations may write.
MANAGED = {HOME, "Thread", "ThreadMessage", "ThreadComposer"}
# The shape that a type's content must have. Apps add their own types; any other is free-form.
SCHEMAS: dict[str, type[Input]] = {}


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


def as_text(node: MeshNode | Version) -> str:
    """What a model reads of a node, and what a diff compares."""
    if node.node_type == DOCUMENT:
        return str(node.content["text"])
    if node.node_type == FILE:
        return contents.as_text(node.content)
    return json.dumps(_fields(node), ensure_ascii=False, indent=1)


def document_text(node: MeshNode) -> str:
    if node.node_type != DOCUMENT:
        raise BadInput(_("“%(path)s” is not a document.") % {"path": node.path})
    return as_text(node)


def make_home(user: User) -> None:
    """Its chats are private, so that sharing the whole home does not share them."""
    home, chats = user.username, f"{user.username}/_Thread"
    MeshNode.objects.create(path=home, name=home, node_type=HOME, owner_id=user.pk)
    folder = MeshNode.objects.create(path=chats, node_type=FOLDER, owner_id=user.pk)
    Grant.objects.create(node=folder, kind=Grant.Kind.PRIVATE)


def refuse_taken_name(name: str) -> None:
    """Homes and spaces share one set of names, in which case makes no difference."""
    taken = MeshNode.objects.filter(children_of("")).values_list("path", flat=True)
    if name.casefold() in paths.RESERVED | {path.casefold() for path in taken}:
        sentence = _("The name “%(name)s” belongs to a user, a space or the site.")
        raise Conflict(sentence % {"name": name})


def lock_partitions(*affected: str) -> None:
    """Take turns with whatever else adds, moves or shares nodes there.

    A node made under a folder that is just leaving would stay behind without the folder's grants.
    """
    for partition in sorted({paths.partition(paths.checked(path)) for path in affected}):
        access.locked_node_at(partition)


@transaction.atomic
def create(user: User, path: str, fields: NodeFields) -> MeshNode:
    """Make a node, and the folders above it. At the top that is a space, with `user` as admin."""
    path = paths.checked(path)
    lock_partitions(path)
    if paths.parent(path) or fields.node_type != SPACE:
        access.require(user, path, Role.EDITOR)
    values = _checked(fields, path)
    if not paths.parent(path):
        refuse_taken_name(path)
    refuse_occupied(path)
    make_folders(user, paths.parent(path))
    node = _add(user, path, values)
    if node.is_top:
        Grant.objects.create(node=node, kind=Grant.Kind.USER, user_id=user.pk, role=Role.ADMIN)
    return node


def put(
    user: User, path: str, fields: NodeFields, version: int | None = None
) -> tuple[MeshNode, bool]:
    """Create or replace a node. Returns it, and whether it is new."""
    with index.split_ahead(searchable(fields)), transaction.atomic():
        lock_partitions(path)
        try:
            node = _to_change(user, path, version)
        except NotFound:
            if version is not None:
                raise
            return create(user, path, fields), True
        _revise(user, node, fields)
    return node, False


def patch(user: User, path: str, changes: Json, version: int | None = None) -> MeshNode:
    with index.split_ahead(words.strings(changes.get("content"))), transaction.atomic():
        node = _to_change(user, path, version)
        _revise(user, node, NodeFields.parse(patches.apply(_fields(node), changes)))
    return node


def restore_version(user: User, path: str, number: int) -> MeshNode:
    """Give a node the content that it had then, as a new version."""
    seen = access.find(access.node_at, user, path, Role.EDITOR)
    refuse_managed(seen.path, seen.node_type)
    with index.split_ahead(searchable(version_of(seen, number))), transaction.atomic():
        node = _to_change(user, path, None)
        old = version_of(node, number)
        fields = NodeFields(node_type=old.node_type, name=node.name, content=old.content)
        _revise(user, node, fields)
    return node


def version_of(node: MeshNode, number: int) -> Version:
    for version in node.versions.filter(number=number).select_related("author"):
        return version
    raise NotFound(_("There is no version %(number)d of this node.") % {"number": number})


def write(node: MeshNode, values: Json) -> bool:
    """Store `values` on a locked node and tell its viewers. A no-op moves nothing."""
    before = _fields(node)
    if patches.same(before, before | values):
        return False
    for field, value in values.items():
        setattr(node, field, value)
    node.version += 1
    node.modified_at = timezone.now()
    update(node, [*values, "version", "modified_at"])
    announce(Change(node.pk, node.version, patches.between(before, _fields(node))))
    return True


def make_folders(user: User, path: str) -> None:
    wanted = paths.lineage(path)[1:]
    there = set(MeshNode.objects.filter(path__in=wanted).values_list("path", flat=True))
    for folder in wanted:
        if folder not in there:
            _add(user, folder, _checked(NodeFields(node_type=FOLDER), folder))


def refuse_occupied(path: str) -> None:
    if access.node_at(path):
        raise Conflict(_("There is something at “%(path)s” already.") % {"path": path})


def refuse_stale(node: MeshNode, version: int | None) -> None:
    if version is not None and node.version != version:
        raise Stale(_("The node is no longer at version %(version)d.") % {"version": version})


def refuse_managed(path: str, node_type: str) -> None:
    if node_type in MANAGED:
        raise Conflict(
            _("A node of type %(type)s changes only through its own operations.")
            % {"type": node_type}
        )
    if paths.is_satellite(path):
        raise Forbidden(_("Path segments that start with “_” are reserved for the site."))


def refuse_misplaced(path: str, node_type: str) -> None:
    refuse_managed(path, node_type)
    if (node_type == SPACE) == bool(paths.parent(path)):
        raise BadInput(_("A space lies at the top, and nothing else does."))


def record(user: User, node: MeshNode) -> None:
    """Keep the node's present state as a version, and make it findable."""
    blob = node.content["blob"] if node.node_type == FILE else None
    Version.objects.create(
        node=node, number=node.version, author_id=user.pk, blob_id=blob, **_fields(node)
    )
    index.put(node, searchable(node))


def searchable(node: MeshNode | Version | NodeFields) -> str:
    return words.strings(node.content.get("text") if node.node_type == FILE else node.content)


def _add(user: User, path: str, values: Json) -> MeshNode:
    node = MeshNode.objects.create(path=path, owner_id=user.pk, **values)
    record(user, node)
    return node


def _to_change(user: User, path: str, version: int | None) -> MeshNode:
    node = access.find(access.locked_node_at, user, path, Role.EDITOR)
    refuse_managed(node.path, node.node_type)
    refuse_stale(node, version)
    return node


def _revise(user: User, node: MeshNode, fields: NodeFields) -> None:
    before = searchable(node)
    if write(node, _checked(fields, node.path)):
        with index.unchanged(node, before) if before == searchable(node) else nullcontext():
            record(user, node)


def _fields(node: MeshNode | Version) -> Json:
    return {"name": node.name, "node_type": node.node_type, "content": node.content}


def _checked(fields: NodeFields, path: str) -> Json:
    refuse_misplaced(path, fields.node_type)
    if not (fields.node_type.isidentifier() and len(fields.node_type) <= 64):
        raise BadInput(_("A node type is one word of at most 64 letters, such as Markdown."))
    if fields.node_type == DOCUMENT and not isinstance(fields.content.get("text"), str):
        raise BadInput(_("A Markdown node needs its text in content.text."))
    if fields.node_type == FILE:
        contents.refuse_forged(fields.content)
    else:
        refuse_excessive_content(fields.content)
    if schema := SCHEMAS.get(fields.node_type):
        schema.parse(fields.content)
    return fields.model_dump() | {"name": fields.name or paths.last(path)[:255]}
