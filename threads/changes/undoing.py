"""Taking back what an answer did to a node."""

from django.utils.translation import gettext as _

from nodes import access, diffs, operations, patches, tree
from nodes.access import User
from nodes.errors import Conflict
from nodes.models import MeshNode
from nodes.patches import Json
from nodes.sql.subtrees import within
from threads.models import Cell


def undo(user: User, cell: Cell, node_id: int) -> None:
    """Latest first. What anyone else has changed since is never overwritten."""
    for call in reversed(cell.calls):
        for change in call.changes:
            if change["id"] == node_id and not change.get("undone"):
                _reverse(user, change)
                change["undone"] = True
                call.save(update_fields=["changes"])


def _reverse(user: User, change: Json) -> None:
    if change["operation"] == "deleted":
        tree.restore(user, change["id"])
        return
    node = MeshNode.objects.filter(access.readable(user), pk=change["id"]).first()
    if node is None:
        raise access.missing(change["path"])
    operations.lock_partitions(node.path, change.get("moved_from", node.path))
    node = access.find(access.locked_node_at, user, node.path)
    if not _is_as_left(node, change):
        sentence = _("“%(path)s” has changed since. Its history can restore an earlier version.")
        raise Conflict(sentence % {"path": node.path})
    if change["operation"] == "moved":
        tree.move(user, node.path, change["moved_from"])
    elif change["operation"] == "created":
        tree.delete(user, node.path)
    else:
        before = diffs.version_at(node, change["version_before"])
        operations.restore_version(user, node.path, before.number)


def _is_as_left(node: MeshNode, change: Json) -> bool:
    if change["operation"] == "moved":
        return bool(node.path == change["path"])
    if change["operation"] == "created":
        inside = MeshNode.objects.filter(within(node.path), owner_only=False).exclude(pk=node.pk)
        if inside.count() != change.get("inside", 0) or inside.filter(versions__number__gt=1):
            return False
    return patches.same(node.content, diffs.version_at(node, change["version_after"]).content)
