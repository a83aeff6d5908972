"""Reading a long answer once a beat. Waking for each token costs more than all the rest of its
way, and no token is shown before the next beat anyway."""

import asyncio
import time

import aiohttp

from nodes.live import beats

EAGER_SECONDS = 0.1  # From the first text, so that the end of a short answer is not kept waiting.


class Pace:
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response
        self._since: float | None = None

    async def rest(self) -> None:
        """After text: leave what follows unread until the next beat."""
        now = time.monotonic()
        self._since = self._since or now
        connection = self._response.connection  # It is given back once all has arrived.
        socket = connection.transport if connection else None
        if now - self._since < EAGER_SECONDS or not (socket and socket.is_reading()):
            return
        # A paused TLS transport reads on, and drops all that it holds if the provider hangs up.
        if pauses := not socket.get_extra_info("ssl_object"):
            socket.pause_reading()
        try:
            await asyncio.sleep(beats.seconds_to_next())
        finally:
            if pauses and not socket.is_closing():
                socket.resume_reading()
