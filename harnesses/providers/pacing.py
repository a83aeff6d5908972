"""Reading a long answer once a beat. Waking for each token costs more than all the rest of its
way, and no token is shown before the next beat anyway."""

import asyncio
import time
from contextlib import suppress
from operator import attrgetter

import aiohttp
import httpx2

from nodes.live import beats

EAGER_SECONDS = 0.1  # From the first text, so that the end of a short answer is not kept waiting.


async def find_socket(response: httpx2.Response) -> None:
    """An HTTP client's hook, which runs before an SDK wraps the stream.

    The transport has no public way to its socket. If a version moves it, only speed is lost.
    """
    with suppress(AttributeError):
        response.extensions["aiohttp"] = attrgetter("_stream._aiohttp_response")(response.stream)


class Pace:
    def __init__(self, response: httpx2.Response) -> None:
        self._response = response
        self._since: float | None = None

    async def rest(self) -> None:
        """After text: leave what follows in the socket until the next beat."""
        now = time.monotonic()
        self._since = self._since or now
        if now - self._since < EAGER_SECONDS or not (socket := self._idle_socket()):
            return
        socket.pause_reading()
        try:
            await asyncio.sleep(beats.seconds_to_next())
        finally:
            if not socket.is_closing():
                socket.resume_reading()

    def _idle_socket(self) -> asyncio.Transport | None:
        """None while something has arrived and is still unread."""
        source: aiohttp.ClientResponse | None = self._response.extensions.get("aiohttp")
        if not source or source.content.total_bytes > self._response.num_bytes_downloaded:
            return None
        return source.connection.transport if source.connection else None
