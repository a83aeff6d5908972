"""Finding threads and their messages. Nothing here changes anything."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from django.contrib.auth import get_user_model
from django.db.models import F, Prefetch, QuerySet, prefetch_related_objects
from django.utils.translation import gettext as _

from nodes import access, diffs
from nodes.access import User
from nodes.errors import Conflict, Forbidden, NotFound
from nodes.live.subscriptions import Snapshot
from nodes.models import MeshNode
from nodes.patches import Json
from nodes.sql.dialects import consistent
from nodes.sql.prepared import prepared
from threads import shapes
from threads.models import Branch, Cell, CellStatus, Chunk, Notification, Status, Thread, Waiting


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
    try:
        thread = access.find(_locked_at if to_change else _at, user, path)
    except NotFound:
        node = access.find(access.node_at, user, path)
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


def find_own(user: User, path: str) -> Thread:
    """For a thread's draft and branches, which do not exist for its readers."""
    thread = find(user, path)
    if thread.owner_id != user.pk:
        raise NotFound(_("A thread’s draft and earlier versions are its owner’s alone."))
    return thread


def listed(user: User) -> QuerySet[Thread]:
    """Also those that lie where `user` can no longer read, which the caller must leave out."""
    own = Thread.objects.filter(owner=user.pk, node_type=Thread.NODE_TYPE, parent=None)
    return own.filter(unlisted=False)


def owner(thread: Thread) -> User:
    found: list[User] = _user(thread.owner_id)
    return found[0]


def still_open(threads: QuerySet[Thread]) -> QuerySet[Thread]:
    return threads.exclude(status=Status.DONE)


def is_asked_below(thread: Thread) -> bool:
    """Whether a sub-thread of its family waits for an approval."""
    below = Thread.objects.filter(status=Status.EXECUTING, root=thread.family)
    return below.filter(waiting=Waiting.APPROVAL).exists()


def current(thread_id: int) -> QuerySet[Cell]:
    """The messages that are in the thread now, without its queue and earlier branches."""
    return Cell.objects.filter(thread=thread_id, branch=None, position__isnull=False)


@prepared
def queue(thread_id: int) -> QuerySet[Cell]:
    """Queued messages in order. Those that are to run again keep their position, and go first."""
    return _queued().filter(thread=thread_id)


def with_queues(threads: QuerySet[Thread]) -> QuerySet[Thread]:
    return threads.prefetch_related(Prefetch("cells", _queued(), to_attr="pending"))


def message(thread: Thread, message_id: str) -> Cell:
    if message_id.isprintable():
        for cell in sent_as(thread.owner_id, message_id):
            if (cell.thread_id, cell.branch_id) == (thread.pk, None):
                return cell
    raise NotFound(_("This thread has no message “%(id)s”.") % {"id": message_id})


@prepared
def sent_as(user_id: int, message_id: str) -> QuerySet[Cell]:
    return Cell.objects.filter(asker=user_id, message_id=message_id)


def response(thread: Thread) -> Cell:
    """The cell of the round that is running, or that a limit refused."""
    [cell] = _cell(thread.response or 0)
    return cell


def change(cell: Cell, node_id: int) -> Json:
    for each in shapes.updated_nodes(cell):
        if each["id"] == node_id:
            return each
    raise NotFound(_("This message did not change that node."))


def diff(user: User, change: Json) -> Json:
    """The lines that changed, and where the node is now."""
    for node in access.only_readable(user, MeshNode.objects.filter(pk=change["id"])):
        after = diffs.version_at(node, change["version_after"])
        return {"path": node.path, "diff": diffs.since(change["version_before"] or 0, after)}
    raise access.missing(change["path"])


def branch(thread: Thread, branch_id: int) -> Branch:
    if branch_id not in (fork["id"] for fork in thread.forks):
        raise NotFound(_("This thread has no such earlier version."))
    return thread.branches.get(pk=branch_id)


def notifications(user: User) -> QuerySet[Notification]:
    rows = Notification.objects.filter(access.readable(user, "cell__thread__"), owner=user.pk)
    return rows.annotate(thread=F("cell__thread__path"))


def whole(cells: Iterable[Cell]) -> list[Cell]:
    """`cells` with their tool calls, and the text so far of any that is streaming."""
    cells = list(cells)
    prefetch_related_objects([cell for cell in cells if cell.steps], "journal")
    for cell in cells:
        cell.calls = cell.calls  # Now, since whoever uses them may be on the event loop.
        if cell.status == CellStatus.STREAMING:
            cell.text, cell.reasoning = written(cell)
    return cells


def written(cell: Cell, more: Sequence[TextWrite] = ()) -> tuple[str, str]:
    """The text and the reasoning after the cell's stored chunks, and then `more`."""
    letters = {"text": list(cell.text), "reasoning": list(cell.reasoning)}
    writes: list[TextWrite] = [*_chunks(cell.pk), *more]
    for write in writes:
        letters[write.field][write.offset :] = write.text
    return "".join(letters["text"]), "".join(letters["reasoning"])


def snapshot(thread_id: int, last: int | None = None) -> Snapshot:
    """The document that the thread's patches apply to, with all its messages or the `last` few."""
    with consistent():
        if not (found := _thread(thread_id)):
            raise Thread.DoesNotExist
        [thread] = found
        [thread.owner] = _user(thread.owner_id)
        cells = _since(thread_id, thread.length - last if last else 0) + queue(thread_id)
        messages = {cell.message_id: shapes.message(cell) for cell in whole(cells)}
    return Snapshot(thread.version, shapes.thread(thread) | {"messages": messages})


@prepared
def _at(path: str) -> QuerySet[Thread]:
    return Thread.objects.filter(path=path)


@prepared
def _locked_at(path: str) -> QuerySet[Thread]:
    return Thread.objects.select_for_update().filter(path=path)


@prepared
def _thread(thread_id: int) -> QuerySet[Thread]:
    return Thread.objects.filter(pk=thread_id)


@prepared
def _user(user_id: int) -> QuerySet[Any]:
    return get_user_model().objects.filter(pk=user_id).only("username", "is_active")


@prepared
def _cell(cell_id: int) -> QuerySet[Cell]:
    return Cell.objects.filter(pk=cell_id)


@prepared
def _since(thread_id: int, position: int) -> QuerySet[Cell]:
    return (
        current(thread_id).filter(position__gte=position).defer("enclosures").order_by("position")
    )


@prepared
def _chunks(cell_id: int) -> QuerySet[Chunk]:
    return Chunk.objects.filter(cell=cell_id).order_by("id")


def _queued() -> QuerySet[Cell]:
    queued = Cell.objects.filter(status=CellStatus.QUEUED)
    return queued.order_by(F("position").asc(nulls_last=True), "pk")
