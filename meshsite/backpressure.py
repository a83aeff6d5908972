"""Daphne buffers without bound, for a client that has stopped reading and for a socket that sends
faster than the site reads. This makes the sender wait."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from autobahn.exception import Disconnected

PATIENCE_SECONDS = 60  # Then the client is dropped, and catches up when it reconnects.
POLL_SECONDS = 0.05
READ_AHEAD = 8  # Messages of one socket.

Application = Callable[[Any, Any, Any], Awaitable[None]]


def with_backpressure(application: Application) -> Application:
    async def bounded(scope: Any, receive: Any, send: Any) -> None:
        # Daphne's `send` is a partial of the Twisted protocol, whose transport knows if it is full.
        transport = send.args[0].transport
        socket = getattr(transport, "transport", transport)  # Under TLS it is wrapped.
        if scope["type"] == "websocket":
            receive = _paced(send.args[0], transport)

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


def _paced(protocol: Any, transport: Any) -> Callable[[], Awaitable[Any]]:
    queue, enqueue, paused = protocol.application_queue, protocol.onMessage, False

    def enqueue_and_pause(*message: object) -> None:
        nonlocal paused
        enqueue(*message)
        if queue.qsize() >= READ_AHEAD:
            paused = True
            transport.pauseProducing()

    async def receive() -> Any:
        nonlocal paused
        if paused and queue.empty():
            paused = False
            transport.resumeProducing()
        return await queue.get()

    protocol.onMessage = enqueue_and_pause
    protocol.failByDrop = False  # So that a message that is too long gets a reason as it closes.
    return receive
