"""Moving and copying a subtree, and the bin. What moves keeps its ids, versions and grants."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import Concat, Substr
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from nodes import access, operations, paths
from nodes.access import Role, User
from nodes.errors import BadInput, Conflict, Forbidden, NotFound, TooLarge
from nodes.live.subscriptions import check_now
from nodes.models import Binned, Grant, MeshNode
from nodes.search import index
from nodes.sql.subtrees import within

BIN_DAYS = 30
MAX_COPIED = 500

# Sent with `path` and `deleting` inside the transaction, so that apps can lock and ready
# whatever of theirs lies there.
leaving = Signal()


@transaction.atomic
def move(user: User, path: str, to: str) -> MeshNode:
    """Move or rename a node with all under it. It then inherits from its new place."""
    to = paths.checked(to)
    operations.lock_partitions(path, to)
    node = _to_take_away(user, path)
    if paths.is_within(to, node.path):
        raise BadInput(_("A node cannot be moved into itself."))
    if paths.parent(to):
        access.require(user, to, Role.EDITOR)
    renamed = node.name == paths.last(node.path)[:255]
    node = _place(user, node, to, paths.partition(node.path))
    if renamed and operations.write(node, {"name": paths.last(to)[:255]}):
        with index.unchanged(node, operations.searchable(node)):
            operations.record(user, node)
    return node


@transaction.atomic
def copy(user: User, path: str, to: str) -> dict[int, MeshNode]:
    """Copy what `user` can read of a subtree, without its chats. Gives the copies, top first, by
    the ids of their originals. They inherit from their new place."""
    operations.lock_partitions(to)
    top = access.find(access.node_at, user, path)
    operations.refuse_managed(top.path, top.node_type)
    inside = MeshNode.objects.filter(access.readable(user, under=top.path))
    originals = list(inside.exclude(path__contains="/_").order_by("path")[: MAX_COPIED + 1])
    if len(originals) > MAX_COPIED:
        raise TooLarge(_("At most %(limit)d nodes can be copied at once.") % {"limit": MAX_COPIED})
    copies = {}
    for node in originals:
        fields = operations.NodeFields(
            node_type=operations.FOLDER if node.is_top else node.node_type,
            name="" if node.name == paths.last(node.path) else node.name,
            content=node.content,
        )
        with index.unchanged(node, operations.searchable(node)):
            copies[node.pk] = operations.create(user, to + node.path.removeprefix(top.path), fields)
    return copies


@transaction.atomic
def delete(user: User, path: str, version: int | None = None) -> None:
    """Put a node, with all under it, in the bin."""
    operations.lock_partitions(path)
    node = _to_take_away(user, path)
    operations.refuse_stale(node, version)
    put_in_bin(user, node)


def put_in_bin(user: User, node: MeshNode) -> None:
    """As `delete`, for a caller that has locked the partition and checked access."""
    folder = next(iter(access.node_at(paths.parent(node.path))), None)
    Binned.objects.create(node=node, came_from=node.path, folder=folder, deleted_by_id=user.pk)
    relocate(node, f"{paths.BIN}/{node.pk}", deleting=True)


def binned(user: User) -> QuerySet[Binned]:
    """What `user` deleted, or was in their home. Others may not have had all of it in reach."""
    still_let_in = (
        access.readable(user, "folder__")
        | Q(Exists(_own_grant(user, OuterRef("node"))))
        | Q(folder=None)
        | Q(folder__in=Binned.objects.filter(deleted_by=user.pk).values("node"))
    )
    theirs = Q(deleted_by=user.pk) & still_let_in | within(user.username, "folder__path")
    return Binned.objects.filter(theirs).select_related("node", "folder", "deleted_by")


@transaction.atomic
def restore(user: User, node_id: int, to: str | None = None) -> MeshNode:
    """Take a node out of the bin, to where it belongs or to `to`."""
    entry = _entry(user, node_id)
    operations.lock_partitions(to := paths.checked(to or entry.path))
    # Another folder of that name would lack the grants that kept its contents private.
    if to == entry.path and not entry.belongs_at:
        sentence = _("The folder “%(path)s” is gone. Restore it first, or choose another place.")
        raise BadInput(sentence % {"path": paths.parent(to)})
    # Their only role there may have gone into the bin with it.
    if paths.parent(to) and not (to == entry.path and _own_grant(user, node_id).exists()):
        access.require(user, to, Role.EDITOR)
    if not Binned.objects.filter(pk=node_id).delete()[0]:
        raise _not_in_bin()
    return _place(user, entry.node, to, paths.partition(entry.path))


def purge(user: User, node_id: int) -> None:
    purge_entry(_entry(user, node_id))


def purge_expired() -> None:
    for entry in Binned.objects.filter(deleted_at__lt=timezone.now() - timedelta(days=BIN_DAYS)):
        purge_entry(entry)


@transaction.atomic
def purge_entry(entry: Binned) -> None:
    if Binned.objects.filter(pk=entry.pk).delete()[0]:
        MeshNode.objects.filter(within(f"{paths.BIN}/{entry.pk}")).delete()


def _entry(user: User, node_id: int) -> Binned:
    for entry in binned(user).filter(pk=min(node_id, 2**62)):
        return entry
    raise _not_in_bin()


def _own_grant(user: User, node: int | OuterRef) -> QuerySet[Grant]:
    return Grant.objects.filter(node=node, user=user.pk, denied=False, role__gte=Role.EDITOR)


def _not_in_bin() -> NotFound:
    return NotFound(_("That is not in your bin."))


def _to_take_away(user: User, path: str) -> MeshNode:
    """An admin can take anything, and an editor what they made, unless part of it is not theirs."""
    node = access.find(access.locked_node_at, user, path, Role.EDITOR)
    operations.refuse_managed(node.path, node.node_type)
    others = MeshNode.objects.filter(within(node.path), owner_only=False).exclude(owner=user.pk)
    needed = Role.ADMIN if others.exists() else Role.EDITOR
    access.require(user, node.path, needed)
    ruled = Grant.objects.filter(within(node.path, "node__path")).values_list("node__path")
    if any(held < needed for held in access.roles([(user, at) for (at,) in ruled.distinct()])):
        raise Forbidden(_("Part of “%(path)s” is closed to you.") % {"path": node.path})
    return node


def _place(user: User, node: MeshNode, to: str, was_in: str) -> MeshNode:
    operations.refuse_misplaced(to, node.node_type)
    if not paths.parent(to):
        if to.casefold() != node.path.casefold():
            operations.refuse_taken_name(to)
    elif paths.partition(to) not in (user.username, was_in):
        _refuse_to_reveal(node, paths.partition(to))
    operations.refuse_occupied(to)
    operations.make_folders(user, paths.parent(to))
    relocate(node, to, deleting=False)
    return access.locked_node_at(to)[0]


def _refuse_to_reveal(node: MeshNode, partition: str) -> None:
    """Nothing in a home is closed to its owner, so a private part would not stay so."""
    private = Grant.objects.filter(within(node.path, "node__path"), kind=Grant.Kind.PRIVATE)
    if access.node_at(partition)[0].node_type == operations.HOME and private.exists():
        raise Conflict(_("It holds something private, which the owner of that home could read."))


def relocate(node: MeshNode, to: str, *, deleting: bool) -> None:
    subtree = MeshNode.objects.filter(within(node.path))
    # Documents before the apps' own nodes, since a tool locks what it changes before its thread.
    list(subtree.exclude(path__contains="/_").select_for_update().values_list("pk"))
    leaving.send(MeshNode, path=node.path, deleting=deleting)
    if not deleting:
        rests = [path[len(node.path) :] for path in subtree.values_list("path", flat=True)]
        paths.checked(to + max(rests, key=lambda rest: len(rest.encode())))
        paths.checked(to + max(rests, key=lambda rest: rest.count("/")))
    new_path = Concat(Value(to), Substr("path", len(node.path) + 1), output_field=TextField())
    # With no patch for this version, viewers take a new snapshot, which has the new path.
    subtree.update(path=new_path, version=F("version") + 1)
    check_now()
