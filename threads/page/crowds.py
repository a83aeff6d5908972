"""A thread's readers all see the same, so its frames are made once for each language."""

from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from django.utils.translation import get_language

from nodes.live.changes import Change
from nodes.patches import Json
from threads.page import rendering
from threads.page.frames import ThreadFrames


@dataclass
class _Moment:
    """A link of a chain that each reader walks at their own pace. The first to come makes it."""

    frames: ThreadFrames  # One for the whole chain, and so as of its last link.
    sub_threads: dict[str, str]
    sent: list[str] = field(default_factory=list)  # On the way to `next`.
    next: "_Moment | None" = None


# Only moments without a splice under way, which a page that has just come could not go on with.
_joinable: WeakValueDictionary[tuple[object, ...], _Moment] = WeakValueDictionary()


class SharedFrames:
    """As `ThreadFrames`."""

    def __init__(self, thread_id: int, document: Json) -> None:
        self._crowd = thread_id, document.get("element"), get_language()
        self._now = self._moment(document["version"], ThreadFrames(document))

    @property
    def sub_threads(self) -> dict[str, str]:
        return self._now.sub_threads

    def can_show(self, change: Change) -> bool:
        return bool(self._now.next) or self._now.frames.can_show(change)

    def show(self, change: Change) -> list[str]:
        now = self._now
        if not now.next:
            now.sent = [*now.frames.show(change)]
            now.next = self._moment(change.version, now.frames)
        self._now = now.next
        return now.sent

    def _moment(self, version: int, frames: ThreadFrames) -> _Moment:
        new = _Moment(frames, frames.sub_threads)
        return new if frames.is_splicing else _joinable.setdefault((*self._crowd, version), new)


def frames_for(thread_id: int, document: Json) -> ThreadFrames | SharedFrames:
    return (
        ThreadFrames(document) if rendering.is_own(document) else SharedFrames(thread_id, document)
    )
