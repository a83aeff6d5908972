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


async def watch(
    user: User, thread: Thread, last: int | None = None, *, items: bool = False
) -> AsyncGenerator[News, None]:
    """Without `items`, a change's patch has the whole lists that they are in."""
    reader, lists = None if thread.owner_id == user.pk else _Reader(), _Lists()
    is_new = bool(last) and not thread.length
    stream = follow(user, thread.pk, partial(reading.snapshot, thread.pk, last), is_small=is_new)
    async with aclosing(stream) as all:
        async for news in all:
            if isinstance(news, Snapshot):
                lists = _Lists(news.document)
                yield reader.snapshot(news) if reader else news
            elif news:
                change = news if items else lists.folded(news)
                change = reader.change(change) if reader else change
                if change.patch or change.appends or change.items or not reader:
                    yield change
            else:
                yield None


class _Lists:
    """The lists of a viewer's messages, as far as the viewer has been told."""

    def __init__(self, document: Json | None = None) -> None:
        self._held: dict[tuple[str, str], list[Json]] = {}
        self._note(document or {})

    def folded(self, change: Change) -> Change:
        self._note(change.patch)
        if not change.items:
            return change
        messages = dict(change.patch.get("messages", {}))
        for key, field, value in change.items:
            entries = {entry["id"]: entry for entry in self._held.get((key, field), ())}
            self._held[key, field] = [*(entries | {value["id"]: value}).values()]
            messages[key] = messages.get(key, {}) | {field: self._held[key, field]}
        return change._replace(patch=change.patch | {"messages": messages}, items=())

    def _note(self, document: Json) -> None:
        for key, fields in document.get("messages", {}).items():
            for field in ("tool_calls", "updated_nodes"):
                if fields and fields.get(field):
                    self._held[key, field] = fields[field]
                elif fields is None or field in fields:
                    self._held.pop((key, field), None)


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
