"""What the APIs have in common: a stream of JSON chunks, and what they add up to."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import httpx2

from harnesses.contract import End, Event, Fault, Image, Usage, Working
from harnesses.providers.connection import Connection
from harnesses.providers.failures import Failure, broke_off, ending
from harnesses.providers.wires.think_tags import ThinkTags
from nodes.patches import Json

DRAIN_SECONDS = 0.2
WORKING = Working()
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError)


class Request(NamedTuple):
    path: str
    body: Json
    reply: type["Reply"]
    lacks: Sequence[str] = ()  # The task's extras that it has no place for,
    lacks_effort: bool = False  # and likewise its effort.


@dataclass
class Call:
    id: str
    name: str = ""
    arguments: str = ""


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.base64}"


class Reply(ABC):
    def __init__(self, model: str) -> None:
        self.calls: list[Call] = []
        self._model = model
        self._counted = [0, 0, 0, 0]
        self._tags = ThinkTags()
        self._began = False
        self._finish = ""
        self._error: Any = None
        self._over = False  # Set by an API whose streams have no [DONE].

    @abstractmethod
    def kept(self) -> Json:
        """What the provider needs back with this step's calls."""

    @abstractmethod
    def _take(self, chunk: Json) -> list[Event]:
        """A chunk's events. The whole body of a reply that was not streamed is one chunk."""

    async def read(self, connection: Connection, request: Request) -> AsyncGenerator[Event, None]:
        """Raises `Failure` unless the provider says that it finished."""
        response = await connection.stream(request.path, request.body)
        broken: tuple[type[Exception], ...] = (*connection.breaks, *_MALFORMED)
        try:
            async with aclosing(self._chunks(response)) as chunks:
                async for chunk in chunks:
                    for event in self._take(chunk):
                        yield event
                    if self._error:
                        break
        except broken:
            pass  # A broken connection or chunk ends the reply. Whether it was whole is seen below.
        finally:
            await response.aclose()
        for event in self._tags.rest():
            yield event
        if self._error:
            raise broke_off(self._error, connection.address.key)
        if not (self._began or self._finish):
            raise Failure(End(Fault.EMPTY_STREAM))
        if (end := ending(self._finish, bool(self.calls))).fault:
            raise Failure(end)

    def _named(self, model: object) -> list[Event]:
        if not model or model == self._model:
            return []
        self._model = str(model)
        return [Usage(self._model)]

    def _count(self, *totals: int | None) -> Usage:
        """`totals` are in `Usage`'s order. They run on, and some servers repeat them."""
        added: list[int | None] = []
        for place, total in enumerate(totals):
            added.append(None if total is None else total - self._counted[place])
            self._counted[place] += added[-1] or 0
        return Usage(self._model, *added)

    async def _chunks(self, response: httpx2.Response) -> AsyncGenerator[Json, None]:
        if "json" in response.headers.get("content-type", ""):  # Some proxies never stream.
            yield json.loads(await response.aread())
            return
        lines = _lines(response)
        async for line in lines:
            data = line[5:].strip() if line.startswith(b"data:") else b""
            if data == b"[DONE]":
                break
            if data:
                yield json.loads(data.decode(errors="replace"))
            if self._over:
                break
        # A connection that was read to its end serves the next round, but a proxy may never end it.
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_SECONDS):
                async for _ in lines:
                    pass


async def _lines(response: httpx2.Response) -> AsyncIterator[bytes]:
    """Split as bytes: `aiter_lines` would also split at a U+2028 inside the model's text."""
    rest = b""
    async for block in response.aiter_bytes():
        *lines, rest = (rest + block).split(b"\n")
        for line in lines:
            if line:
                yield line
    yield rest
