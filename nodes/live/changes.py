"""What is published after a commit. Delivery is at most once: the database is the truth."""

import asyncio
import logging
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

from channels.layers import BaseChannelLayer, get_channel_layer
from django.db import transaction

from nodes.live import runtime
from nodes.patches import Json

log = logging.getLogger(__name__)

Field = Literal["text", "reasoning"]


class Append(NamedTuple):
    """Replaces a message's field from `offset` on, counted in code points."""

    id: str
    field: Field
    offset: int
    text: str


class Item(NamedTuple):
    """Replaces the entry of a message's list that has the same `id`, or else ends that list.

    A merge patch could only replace the whole list.
    """

    id: str
    field: Literal["tool_calls", "updated_nodes"]
    value: Json


class Change(NamedTuple):
    """What took a node to `version`: first the appends, then the merge patch, then the items."""

    node: int
    version: int
    patch: Json
    appends: Sequence[Append] = ()
    items: Sequence[Item] = ()

    @classmethod
    def received(cls, message: Json) -> "Change":
        node, version, patch, appends, items = message["change"]
        return cls(node, version, patch, [Append(*a) for a in appends], [Item(*i) for i in items])


def layer() -> BaseChannelLayer:
    found = get_channel_layer()
    assert found, "CHANNEL_LAYERS is not set"
    return found


def node_group(node_id: int) -> str:
    return f"node.{node_id}"


def user_group(user_id: int) -> str:
    """Hints for all of a user's open pages."""
    return f"user.{user_id}"


def announce(*changes: Change) -> None:
    """Publish `changes` once the current transaction has committed."""
    _after_commit([(node_group(c.node), {"type": "change", "change": c}) for c in changes])


def hint(group: str, message: Json) -> None:
    """Send `message` once the current transaction has committed."""
    _after_commit([(group, message)])


def _after_commit(letters: list[tuple[str, Json]]) -> None:
    transaction.on_commit(partial(runtime.soon, _outbox.post, letters))


class _Outbox:
    """Sends in order, and never makes a writer wait for Redis."""

    def __init__(self) -> None:
        self._letters: deque[tuple[str, Json]] = deque(maxlen=20_000)
        self._sending: asyncio.Task[None] | None = None
        self._failing = False

    def post(self, letters: list[tuple[str, Json]]) -> None:
        self._letters.extend(letters)
        if self._sending is None or self._sending.done():
            self._sending = runtime.spawn(self._send())

    async def _send(self) -> None:
        channels = layer()
        try:
            while self._letters:
                await channels.group_send(*self._letters.popleft())
                self._failing = False
        except Exception as error:
            if not self._failing:
                log.warning("Dropping live updates, which viewers will catch up on: %s", error)
            self._failing = True
            self._letters.clear()


_outbox = _Outbox()
