"""Following one node: a snapshot, then its numbered changes with no gap."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from itertools import compress
from typing import Any, NamedTuple, TypeAlias

from django.contrib.auth import get_user_model
from django.db.models import QuerySet

from nodes import access
from nodes.access import User
from nodes.live import runtime
from nodes.live.changes import Change, hint, layer, node_group
from nodes.models import MeshNode
from nodes.patches import Json
from nodes.sql.prepared import prepared

log = logging.getLogger(__name__)

CHECKERS = "checkers"
CHECK_SECONDS = 2
# Between checks, for each subscription. Anyone on the site can set one off, and it covers them all.
REST_SECONDS = 0.001
RETRY_SECONDS = 1
BACKLOG = 100  # Changes held for a slow viewer. Past that it gets a snapshot instead.


class Snapshot(NamedTuple):
    version: int
    document: Json


class Checked(NamedTuple):
    """What the periodic check found: the node's version, or None if it is out of reach."""

    version: int | None


class Watch(NamedTuple):
    user: int
    node: int
    token: int | None  # The API token that the subscription was opened with.


News: TypeAlias = Snapshot | Change | None


def check_now() -> None:
    """After the commit, have every process check its subscriptions: access may have changed."""
    hint(CHECKERS, {"type": "check"})


async def follow(
    user: User, node_id: int, snapshot: Callable[[], Snapshot], *, is_small: bool = False
) -> AsyncGenerator[News, None]:
    """Yield a snapshot, then each change; a new snapshot after a gap; None while all is quiet.

    `snapshot` runs on a database thread. The stream ends when the node is deleted, `user` may
    no longer read it, or their token ends.
    """
    inbox: asyncio.Queue[Change | Checked] = asyncio.Queue(BACKLOG)
    joined, read = asyncio.Event(), runtime.glance if is_small else runtime.read
    listening = runtime.spawn(
        listen(node_group(node_id), lambda letter: _offer(inbox, Change.received(letter)), joined)
    )
    _checker.watch(inbox, user, node_id)
    try:
        await joined.wait()
        while current := await _patiently(lambda: read(_if_present, snapshot)):
            yield current
            version, promised = current.version, 0
            while True:
                news = await inbox.get()
                if news.version is None:
                    return
                if isinstance(news, Checked):
                    # A check can overtake a change, so a viewer gets until the next to catch up.
                    if version < promised:
                        break
                    promised = news.version
                    yield None
                elif news.version > version + 1:
                    break
                elif news.version > version:
                    version = news.version
                    yield news
    finally:
        _checker.forget(inbox)
        listening.cancel()


async def listen(
    group: str, deliver: Callable[[Json], object], joined: asyncio.Event | None = None
) -> None:
    """Hand each message of `group` to `deliver` until cancelled, through outages of the layer."""
    channels, joined = layer(), joined or asyncio.Event()
    while True:
        try:
            channel = await channels.new_channel()
            try:
                await channels.group_add(group, channel)
                joined.set()
                while True:
                    deliver(await channels.receive(channel))
            finally:
                with suppress(Exception):
                    await channels.group_discard(group, channel)
        except Exception as error:
            log.warning("Not receiving live updates: %r", error)
            joined.set()  # The periodic check keeps viewers current meanwhile.
            await asyncio.sleep(RETRY_SECONDS)


def _offer(inbox: asyncio.Queue[Change | Checked], news: Change | Checked) -> None:
    with suppress(asyncio.QueueFull):
        inbox.put_nowait(news)


def _if_present(snapshot: Callable[[], Snapshot]) -> Snapshot | None:
    try:
        return snapshot()
    except MeshNode.DoesNotExist:
        return None


async def _patiently(read: Callable[[], Awaitable[Snapshot | None]]) -> Snapshot | None:
    while True:
        with suppress(*runtime.OUTAGE):
            return await read()
        await asyncio.sleep(RETRY_SECONDS)


class _Checker:
    """Checks the version and the access of all the process's subscriptions together."""

    def __init__(self) -> None:
        self._watched: dict[asyncio.Queue[Change | Checked], Watch] = {}
        self._checking: asyncio.Task[None] | None = None

    def watch(self, inbox: asyncio.Queue[Change | Checked], user: User, node_id: int) -> None:
        self._watched[inbox] = Watch(user.pk, node_id, getattr(user, "token_id", None))
        if self._checking is None or self._checking.done():
            self._checking = runtime.spawn(self._check())

    def forget(self, inbox: asyncio.Queue[Change | Checked]) -> None:
        del self._watched[inbox]

    async def _check(self) -> None:
        asked = asyncio.Event()
        listening = runtime.spawn(listen(CHECKERS, lambda _: asked.set()))
        while self._watched:
            await asyncio.sleep(rest := min(len(self._watched) * REST_SECONDS, CHECK_SECONDS))
            with suppress(TimeoutError):
                await asyncio.wait_for(asked.wait(), CHECK_SECONDS - rest)
            asked.clear()
            watched = dict(self._watched)
            with suppress(*runtime.OUTAGE):
                versions = await runtime.read(_readable_versions, set(watched.values()))
                for inbox, watch in watched.items():
                    _offer(inbox, Checked(versions.get(watch)))
        listening.cancel()


def _readable_versions(watches: set[Watch]) -> dict[Watch, int]:
    users = _users.by_id({watch.user for watch in watches})
    nodes = _nodes.by_id({watch.node for watch in watches})
    given = {watch.token for watch in watches if watch.token}
    tokens = {None, *(get_user_model().valid_tokens(given) if given else ())}
    present = [w for w in watches if w.user in users and w.node in nodes and w.token in tokens]
    allowed = access.may_each_read([(users[w.user], nodes[w.node]) for w in present])
    return {watch: nodes[watch.node].version for watch in compress(present, allowed)}


@prepared
def _users(*ids: int) -> QuerySet[Any]:
    return get_user_model().objects.filter(pk__in=ids).only("username", "is_active")


@prepared
def _nodes(*ids: int) -> QuerySet[MeshNode]:
    return MeshNode.objects.filter(pk__in=ids).only("path", "version", "owner", "owner_only")


_checker = _Checker()
