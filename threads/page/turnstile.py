"""Letting a crowd's messages in by groups.

All at once, each would wait for the whole crowd at every stage of its way. One by one, each would
cost half as much again, with a claim and a tick of its own and with cold caches.
"""

import asyncio
import time

from nodes.live import runtime

GROUP = 16
PATIENCE_SECONDS = 0.1
LOOK_SECONDS = 0.003  # Long enough for a model on this network to begin its answers.


class Turnstile:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(GROUP)
        self._taken = 0

    async def enter(self) -> None:
        await self._places.acquire()
        self._taken += 1
        if self._taken == 1:
            runtime.spawn(self._reopen())

    async def _reopen(self) -> None:
        """Once the process is at rest: the group's rounds then wait for their models."""
        latest = time.monotonic() + PATIENCE_SECONDS
        while await _is_busy() and time.monotonic() < latest:
            pass
        for _ in range(self._taken):
            self._places.release()
        self._taken = 0


async def _is_busy() -> bool:
    began, used = time.monotonic(), time.process_time()
    await asyncio.sleep(LOOK_SECONDS)
    return time.process_time() - used > (time.monotonic() - began) / 2
