import asyncio
import time
from contextlib import AsyncExitStack, aclosing
from itertools import pairwise
from unittest import mock

from nodes.live import runtime, subscriptions
from nodes.live.changes import layer
from nodes.models import MeshNode

VIEWERS = 200


def test_a_flood_of_changes_to_access_does_not_keep_a_process_checking(alice):
    home, began = MeshNode.objects.get(path="alice"), []

    def check(watches):
        began.append(time.monotonic())
        return dict.fromkeys(watches, 1)

    async def flood():
        async with AsyncExitStack() as viewers:
            for _ in range(VIEWERS):
                stream = subscriptions.follow(alice, home.pk, lambda: subscriptions.Snapshot(1, {}))
                await anext(await viewers.enter_async_context(aclosing(stream)))
            began.clear()
            while len(began) < 4:
                await layer().group_send(subscriptions.CHECKERS, {"type": "check"})
                await asyncio.sleep(0.001)

    with mock.patch.object(subscriptions, "_readable_versions", check):
        asyncio.run_coroutine_threadsafe(flood(), runtime.loop()).result(120)

    # A least time, which no slow machine can miss.
    rest = VIEWERS * subscriptions.REST_SECONDS
    assert all(later - earlier > 0.9 * rest for earlier, later in pairwise(began[1:]))
