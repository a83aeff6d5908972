"""Finding threads and their messages. Nothing here changes anything."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from django.db.models import F, Prefetch, QuerySet, prefetch_related_objects
from django.utils.translation import gettext as _

from nodes import access
from nodes.access import User
from nodes.database import consistent
from nodes.errors import Conflict, Forbidden, NotFound
from nodes.live.subscriptions import Snapshot
from nodes.models import MeshNode
from threads import shapes
from threads.models import Branch, Cell, CellStatus, Notification, Status, Thread


class NotAThread(Conflict):
    code = "not_a_thread"


class TextWrite(Protocol):
    @property
    def field(self) -> str: ...
    @property
    def offset(self) -> int: ...
    @property
    def text(self) -> str: ...


def find(user: User, path: str, *, to_change: bool = False) -> Thread:
    """The thread at `path`. With `to_change` it must be the user's own, and is locked."""
    threads = Thread.objects.select_for_update() if to_change else Thread.objects.all()
    try:
        thread = access.find(threads, user, path)
    except NotFound:
        node = access.find(MeshNode.objects.all(), user, path)
        raise NotAThread(
            _(
                "“%(path)s” is not a thread but a %(type)s node. "
                "If it records a thread’s path, post to that."
            )
            % {"path": node.path, "type": node.node_type}
        ) from None
    if to_change and thread.owner_id != user.pk:
        raise Forbidden(_("Only its owner can change a thread."))
    return thread


def listed(user: User) -> QuerySet[Thread]:
    return Thread.objects.filter(owner=user.pk, node_type=Thread.NODE_TYPE)


def still_open(threads: QuerySet[Thread]) -> QuerySet[Thread]:
    return threads.exclude(status=Status.DONE)


def current(thread_id: int) -> QuerySet[Cell]:
    """The messages that are in the thread now, without its queue and earlier branches."""
    return Cell.objects.filter(thread=thread_id, branch=None, position__isnull=False)


def queue(thread_id: int) -> list[Cell]:
    """Queued messages in order. Those that are to run again keep their position, and go first."""
    return list(_queued().filter(thread=thread_id))


def with_queues(threads: QuerySet[Thread]) -> QuerySet[Thread]:
    return threads.prefetch_related(Prefetch("cells", _queued(), to_attr="pending"))


def message(thread: Thread, message_id: str) -> Cell:
    if message_id.isprintable():
        for cell in Cell.objects.filter(
            asker=thread.owner_id, message_id=message_id, thread=thread, branch=None
        ):
            return cell
    raise NotFound(_("This thread has no message “%(id)s”.") % {"id": message_id})


def response(thread: Thread) -> Cell:
    """The cell of the round that is running, or that a limit refused."""
    return Cell.objects.get(pk=thread.response or 0)


def branch(thread: Thread, branch_id: int) -> Branch:
    if branch_id not in (fork["id"] for fork in thread.forks):
        raise NotFound(_("This thread has no such earlier version."))
    return thread.branches.get(pk=branch_id)


def notifications(user: User) -> QuerySet[Notification]:
    return Notification.objects.filter(owner=user.pk).annotate(thread=F("cell__thread__path"))


def whole(cells: Iterable[Cell]) -> list[Cell]:
    """`cells` with their tool calls, and the text so far of any that is streaming."""
    cells = list(cells)
    prefetch_related_objects([cell for cell in cells if cell.steps], "journal")
    for cell in cells:
        if cell.status == CellStatus.STREAMING:
            cell.text, cell.reasoning = written(cell)
    return cells


def written(cell: Cell, more: Sequence[TextWrite] = ()) -> tuple[str, str]:
    """The text and the reasoning after the cell's stored chunks, and then `more`."""
    letters = {"text": list(cell.text), "reasoning": list(cell.reasoning)}
    stored = cell.chunks.order_by("id").values_list("field", "offset", "text", named=True)
    writes: list[TextWrite] = [*stored, *more]
    for write in writes:
        letters[write.field][write.offset :] = write.text
    return "".join(letters["text"]), "".join(letters["reasoning"])


def snapshot(thread_id: int, last: int | None = None) -> Snapshot:
    """The document that the thread's patches apply to, with all its messages or the `last` few."""
    with consistent():
        thread = Thread.objects.select_related("owner").get(pk=thread_id)
        start = thread.length - last if last else 0
        cells = Cell.objects.filter(thread=thread_id, branch=None)
        shown = cells.filter(position__gte=start) | cells.filter(position=None)
        messages = {c.message_id: shapes.message(c) for c in whole(_in_order(shown))}
    return Snapshot(thread.version, shapes.thread(thread) | {"messages": messages})


def _queued() -> QuerySet[Cell]:
    return _in_order(Cell.objects.filter(status=CellStatus.QUEUED))


def _in_order(cells: QuerySet[Cell]) -> QuerySet[Cell]:
    return cells.order_by(F("position").asc(nulls_last=True), "pk")
