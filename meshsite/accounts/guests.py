"""What others made in a home that is being deleted. It moves to homes of their own."""

from contextlib import suppress

from django.db import transaction
from django.db.models import F

from meshsite.models import User
from nodes import access, audit, operations, paths, sharing, tree
from nodes.catalogs import site_account
from nodes.errors import BadInput
from nodes.live.subscriptions import check_now
from nodes.models import Grant, MeshNode, Role, Version
from nodes.sql.subtrees import within
from threads.models import Thread

FOLDER = "From a deleted account"


def send_home(host: User) -> None:
    """Afterwards nobody can add to the home."""
    _pass_on_documents(host)
    with transaction.atomic():
        operations.lock_partitions(host.username)
        _pass_on_documents(host)  # Those written meanwhile.
        chats = Thread.objects.filter(within(host.username), parent=None).select_related("owner")
        for thread in chats:
            to = f"{thread.owner.username}/_Thread/{paths.last(thread.path)}-{thread.pk}"
            tree.relocate(thread, to, deleting=False)
        Grant.objects.filter(within(host.username, "node__path")).delete()


def _pass_on_documents(host: User) -> None:
    by_guests = Version.objects.filter(within(host.username, "node__path")).exclude(author=host)
    written = MeshNode.objects.filter(within(host.username), pk__in=by_guests.values("node"))
    written = written.exclude(node_type=operations.FOLDER).exclude(path__contains="/_")
    told: set[User] = set()
    # Innermost first, while the grants above them still say who can read them.
    for node in written.exclude(path=host.username).defer("content").order_by("-path"):
        if authors := _authors(node):
            with transaction.atomic():
                _pass_on(node, authors)
                for author in authors.keys() - told:
                    audit.record(None, "work_inherited", user_id=author.pk, node_id=node.pk)
            told.update(authors)


def _authors(node: MeshNode) -> dict[User, Role]:
    """Those who can still read it, the earliest first. The others must not get it back."""
    ids = [*dict.fromkeys(node.versions.order_by("number").values_list("author", flat=True))]
    staying = User.objects.filter(pk__in=ids, deleted_at=None).exclude(pk=site_account().pk)
    roles = {}
    for author in sorted(staying, key=lambda each: ids.index(each.pk)):
        author.is_active = True  # In memory only: a deactivated user's data stays too.
        if role := access.role(author, node.path):
            roles[author] = role
    return roles


def _pass_on(node: MeshNode, authors: dict[User, Role]) -> None:
    """The node alone, since what lies under it may be the host's."""
    heir, *others = authors
    operations.lock_partitions(node.path, heir.username)
    to = _new_path(node, sharing.private_folder(heir, FOLDER))
    operations.make_folders(heir, paths.parent(to))
    still_there = MeshNode.objects.filter(pk=node.pk, path=node.path)
    if still_there.update(path=to, version=F("version") + 1):
        if node.grants.exists():  # They go on ruling what lies under it.
            fields = {"node_type": operations.FOLDER, "owner_id": node.owner_id}
            node.grants.update(node=MeshNode.objects.create(path=node.path, **fields))
        for other in others:
            node.grants.create(kind=Grant.Kind.USER, user=other, role=authors[other])
    check_now()


def _new_path(node: MeshNode, folder: str) -> str:
    """As it was in its old home, unless that is too long, taken, or inside something shared."""
    to = f"{folder}/{node.path.partition('/')[2]}"
    is_shared = Grant.objects.filter(node__path__in=paths.lineage(to)[2:]).exists()
    with suppress(BadInput):
        if not (is_shared or access.node_at(paths.checked(to))):
            return to
    return f"{folder}/{node.pk} {paths.last(node.path)[:100]}"
