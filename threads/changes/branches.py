"""Cutting a thread without destroying anything, and returning to what was cut."""

import secrets

from django.db.models import F, QuerySet

from nodes.patches import Json
from threads import reading
from threads.changes.edits import Edit
from threads.models import Branch, Cell, CellStatus, Thread


def set_aside(edit: Edit, position: int) -> None:
    """Move the messages from `position` on into a new branch."""
    current = reading.current(edit.thread.pk)
    cut = current.filter(position__gte=position)
    if message_ids := list(cut.values_list("message_id", flat=True)):
        after = current.filter(position__lt=position).order_by("position").last()
        branch = Branch.objects.create(thread=edit.thread, after=after, position=position)
        cut.filter(status=CellStatus.QUEUED).update(status=CellStatus.COMPLETED)
        cut.update(branch=branch)
        _set_owner_only(branch.cells.all(), True)
        edit.hide(message_ids)
    edit.set(length=position)


def free_id(cell: Cell) -> None:
    """Rename a message in a branch, so that its new version can keep the id."""
    cell.message_id = secrets.token_hex(8)
    cell.path = f"{cell.path.rpartition('/')[0]}/{cell.message_id}"
    cell.save(update_fields=["message_id", "path"])


def bring_back(edit: Edit, branch: Branch) -> None:
    set_aside(edit, branch.position)
    _set_owner_only(branch.cells.all(), edit.thread.owner_only)
    branch.cells.update(branch=None)
    branch.delete()
    cells = reading.whole(reading.current(edit.thread.pk).filter(position__gte=branch.position))
    edit.show(cells)
    edit.set(length=branch.position + len(cells))
    relist(edit)


def relist(edit: Edit) -> None:
    """Offer the branches that go on from a current message. The rest wait for theirs to return."""
    reachable = edit.thread.branches.filter(after__branch=None)
    # A version's first message is as old as the version, however often that was set aside.
    heads = Cell.objects.filter(branch__in=reachable, position=F("branch__position"))
    firsts = list(heads.defer("enclosures").order_by("pk"))
    rivals = reading.current(edit.thread.pk).filter(position__in={c.position for c in firsts})
    current = {cell.position: cell for cell in rivals.defer("enclosures")}
    edit.set(forks=[_fork(first, current.get(first.position, first)) for first in firsts])


def _fork(first: Cell, current: Cell) -> Json:
    return {
        "id": first.branch_id,
        "position": first.position,
        "message_id": first.message_id,
        "is_newer": first.pk > current.pk,
        "is_reworded": first.text != current.text,
    }


def _set_owner_only(cells: QuerySet[Cell], hidden: bool) -> None:
    """With the sub-threads that they started."""
    cells.update(owner_only=hidden)
    for child in Thread.objects.select_for_update().filter(parent__in=cells).order_by("pk"):
        Thread.objects.filter(pk=child.pk).update(owner_only=hidden)
        _set_owner_only(reading.current(child.pk), hidden)
