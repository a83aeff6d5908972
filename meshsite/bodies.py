"""Twisted keeps a large request body in a file, all of which Daphne would then read into memory.

So Daphne gets an empty body, and the application gets the file ahead of it, a piece at a time.
"""

import asyncio
from io import BytesIO
from typing import Any

from daphne.http_protocol import WebRequest

from meshsite.backpressure import Application

PIECE = 2**20

_process = WebRequest.process


def _process_without_file(request: Any) -> Any:
    if not isinstance(request.content, BytesIO):
        request.body_file, request.content = request.content, BytesIO()
    return _process(request)


def with_bodies_on_disk(application: Application) -> Application:
    WebRequest.process = _process_without_file

    async def from_file(scope: Any, receive: Any, send: Any) -> None:
        # Daphne's `send` is a partial of the request.
        if (file := getattr(send.args[0], "body_file", None)) is None:
            return await application(scope, receive, send)

        async def receive_piece() -> Any:
            if not file.closed and (piece := await asyncio.to_thread(file.read, PIECE)):
                return {"type": "http.request", "body": piece, "more_body": True}
            file.close()
            return await receive()

        with file:
            await application(scope, receive_piece, send)

    return from_file
