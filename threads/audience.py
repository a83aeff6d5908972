"""A thread's stream as each viewer may see it. Drafts, the queue and branches are the owner's."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial

from nodes import patches
from nodes.access import User
from nodes.live.changes import Change
from nodes.live.subscriptions import News, Snapshot, follow
from nodes.patches import Json
from threads import reading
from threads.models import Thread

OWNERS_ALONE = ("composer", "pending", "branches", "pinned", "unread")


def as_seen_by(user: User, thread: Thread, shape: Json) -> Json:
    return shape if thread.owner_id == user.pk else _for_readers(shape)


def _for_readers(document: Json) -> Json:
    """Of a thread's shape, a snapshot or a patch."""
    return {key: value for key, value in document.items() if key not in OWNERS_ALONE}


def snapshot(user: User, thread: Thread, last: int | None = None) -> Json:
    whole = reading.snapshot(thread.pk, last)
    return (whole if thread.owner_id == user.pk else _Reader().snapshot(whole)).document


async def watch(user: User, thread: Thread, last: int | None = None) -> AsyncGenerator[News, None]:
    reader = _Reader()
    async with aclosing(follow(user, thread.pk, partial(reading.snapshot, thread.pk, last))) as all:
        async for news in all:
            if news is None or thread.owner_id == user.pk:
                yield news
            elif isinstance(news, Snapshot):
                yield reader.snapshot(news)
            elif (change := reader.change(news)).patch or change.appends:
                yield change


class _Reader:
    """Holds queued messages back, and shows each whole once it has a place in the thread."""

    def __init__(self) -> None:
        self._held: Json = {}

    def snapshot(self, whole: Snapshot) -> Snapshot:
        self._held = {}
        return whole._replace(document=self._visible(whole.document))

    def change(self, whole: Change) -> Change:
        patch = self._visible(whole.patch)
        return whole._replace(patch={k: v for k, v in patch.items() if (k, v) != ("messages", {})})

    def _visible(self, document: Json) -> Json:
        shown: Json = {}
        for key, fields in document.get("messages", {}).items():
            if held := self._held.pop(key, None):
                if fields is None:
                    continue
                fields = patches.apply(held, fields)
            if fields and "id" in fields and fields.get("position") is None:
                self._held[key] = fields
            else:
                shown[key] = fields
        return _for_readers(document) | {"messages": shown}
