"""Daphne buffers without bound for a client that has stopped reading. This makes `send` wait."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from autobahn.exception import Disconnected

PATIENCE_SECONDS = 60  # Then the client is dropped, and catches up when it reconnects.
POLL_SECONDS = 0.05

Application = Callable[[Any, Any, Any], Awaitable[None]]


def with_backpressure(application: Application) -> Application:
    async def bounded(scope: Any, receive: Any, send: Any) -> None:
        # Daphne's `send` is a partial of the Twisted protocol, whose transport knows if it is full.
        transport = send.args[0].transport
        socket = getattr(transport, "transport", transport)  # Under TLS it is wrapped.

        begun = False

        async def send_when_drained(message: Any) -> None:
            nonlocal begun
            begun |= message["type"] == "http.response.start"
            waited = 0.0
            while getattr(socket, "producerPaused", False) and socket.connected:
                if waited > PATIENCE_SECONDS:
                    socket.abortConnection()
                # Short at first: any reply over 64 KB fills the buffer, if only for a moment.
                pause = min(waited + 0.001, POLL_SECONDS)
                await asyncio.sleep(pause)
                waited += pause
            with suppress(Disconnected):  # The client has said goodbye, and the app hears next.
                await send(message)

        try:
            await application(scope, receive, send_when_drained)
        except Exception:
            if begun:  # Daphne would leave a download that has failed open for ever.
                socket.abortConnection()
            raise

    return bounded
