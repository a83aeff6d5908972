"""Deleting an account and its data. What it wrote in shared spaces passes to the site."""

from datetime import timedelta

from django.contrib.admin.models import LogEntry
from django.db import transaction
from django.db.models import Model, Q, QuerySet
from django.utils import timezone

from meshsite.accounts import guests, succession
from meshsite.models import User
from nodes import audit, operations, paths, tree
from nodes.catalogs import site_account
from nodes.files import uploads
from nodes.models import Binned, MeshNode, Version
from nodes.sql.subtrees import within
from threads import operations as threads
from threads.models import Cell, Thread
from threads.transfer.models import Piece

BATCH = 200  # Nodes in one transaction, so that a large account holds up nobody's round.
PIECES = 16  # Of uploads, which are a megabyte each.


def delete_account(actor: User, user: User) -> None:
    """One transaction decides it. If the erasing is then cut short, `resume` finishes it."""
    with transaction.atomic():
        user.is_active = True  # In memory only: a deactivated user has no role to hand over.
        planned = succession.plan(user)
        user.changed_by, user.is_active, user.deleted_at = actor, False, timezone.now()
        user.save(update_fields=["is_active", "deleted_at"])
        audit.record(actor, "account_deleted", user_id=user.pk)
        for each in planned:
            if each.shared:
                succession.hand_over(actor, each)
        # Innermost first, since binning a node changes the paths under it.
        for each in reversed(planned):
            if not each.shared:
                operations.lock_partitions(each.node.path)
                tree.put_in_bin(user, each.node)
    _erase(user)


def resume() -> None:
    for user in User.objects.filter(deleted_at__lt=timezone.now() - timedelta(minutes=10)):
        _erase(user)


def _erase(user: User) -> None:
    threads.halt_threads_of(user)  # A message may have been on its way in.
    _in_batches(Piece.objects.filter(upload__owner=user), PIECES)
    _in_batches(Cell.objects.filter(asker=user).order_by("-pk"))
    _in_batches(Thread.objects.filter(owner=user))
    _in_batches(MeshNode.objects.filter(owner=user, owner_only=True))
    _empty_bin(user)
    home = MeshNode.objects.filter(within(user.username))
    guests.send_home(user)
    # Its top goes last, with the user: until then it keeps the name taken.
    _in_batches(home.exclude(path=user.username).order_by("-path"))
    with transaction.atomic():
        if not User.objects.select_for_update().filter(pk=user.pk):
            return
        operations.lock_partitions(user.username)
        home.delete()
        site = site_account()
        MeshNode.objects.filter(owner=user).update(owner=site)
        Version.objects.filter(author=user).update(author=site)
        LogEntry.objects.filter(content_type__model="user", object_id=str(user.pk)).delete()
        User.objects.filter(pk=user.pk).delete()
    uploads.delete_unused()


def _empty_bin(user: User) -> None:
    """What they deleted in someone else's home is in that person's bin too, and stays."""
    name = user.username
    near = Q(deleted_by=user) | within(name, "came_from") | within(name, "folder__path")
    for entry in list(Binned.objects.filter(near).select_related("folder")):
        top = paths.partition(entry.path)
        in_a_space = not User.objects.filter(username=top).exists()
        if top == name or (in_a_space and entry.deleted_by_id == user.pk):
            tree.purge_entry(entry)


def _in_batches(rows: QuerySet[Model], size: int = BATCH) -> None:
    while batch := list(rows.values_list("pk", flat=True)[:size]):
        with transaction.atomic():
            rows.filter(pk__in=batch).delete()
