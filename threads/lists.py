"""A user's threads as the sidebar lists them. Each read walks one index, a page at a time."""

from datetime import UTC, datetime, timedelta

from django.db.models import QuerySet

from nodes import access
from nodes.access import User
from nodes.live.changes import hint, user_group
from nodes.patches import Json
from threads import reading
from threads.models import RUNNING, SHELVES, Status, Thread, Waiting

MAX_UNREAD = 200  # More than a page counts up to.
_EPOCH, _TICK = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_SHOWN = ("path", "name", "version", "status", "waiting", "pinned", "unread", "active_at", "asker")


def page(user: User, shelf: str, limit: int, after: tuple[int, int] | None = None) -> list[Json]:
    """Rows, the latest first. `after` is the `at` and the `id` of the last row so far."""
    threads = _own(user).filter(SHELVES[shelf])
    if after:
        moment = _EPOCH + after[0] * _TICK
        threads = threads.filter(active_at__lte=moment).exclude(active_at=moment, pk__gte=after[1])
    return [*map(row, access.first_readable(user, threads.order_by("-active_at", "-pk"), limit))]


def unread(user: User) -> dict[int, str]:
    """Paths by id."""
    threads = access.first_readable(user, _own(user).filter(unread=True), MAX_UNREAD)
    return {thread.pk: thread.path for thread in threads}


def row(thread: Thread, *, delegating: bool = False) -> Json:
    state = "running" if thread.status in RUNNING else ""
    return {
        "id": thread.pk,
        "path": thread.path,
        "name": thread.name,
        "version": thread.version,
        "at": (thread.active_at - _EPOCH) // _TICK,
        "shelf": "done"
        if thread.status == Status.DONE
        else "pinned"
        if thread.pinned
        else "recent",
        "state": "asking" if _is_asking(thread, delegating) else state,
        "unread": thread.unread,
    }


def relist(thread: Thread) -> None:
    """Tell its owner's open pages. A sub-thread shows in the row of the thread at the top."""
    # That thread may not be waiting yet.
    shown = row(Thread.objects.get(pk=thread.root), delegating=True) if thread.root else row(thread)
    hint(user_group(thread.asker_id), {"type": "listed", "row": shown})


def _own(user: User) -> QuerySet[Thread]:
    return Thread.objects.filter(asker=user.pk).only(*_SHOWN, "owner", "owner_only", "root")


def _is_asking(thread: Thread, delegating: bool) -> bool:
    if thread.waiting == Waiting.APPROVAL:
        return True
    return bool(delegating or thread.waiting) and reading.is_asked_below(thread)
