"""What the APIs have in common: a stream of JSON chunks, and what they add up to."""

import asyncio
import codecs
import json
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import aiohttp

from harnesses.contract import End, Event, Fault, Image, Reasoning, Text, Usage, Working
from harnesses.providers.connection import BREAKS, Connection
from harnesses.providers.failures import Failure, broke_off, ending
from harnesses.providers.pacing import Pace
from harnesses.providers.wires.think_tags import ThinkTags
from nodes.errors import Refusal
from nodes.inputs import refuse_excess
from nodes.patches import Json

DRAIN_SECONDS = 0.2
WORKING = Working()
MAX_LINE = 32 * 2**20
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError, ArithmeticError, Refusal)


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


def string(value: object) -> str:
    """Anything else makes its chunk a malformed one."""
    if not isinstance(value, str):
        raise TypeError
    return value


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
        self._over = False  # By [DONE], or by an API whose streams have none.

    @abstractmethod
    def kept(self) -> Json:
        """What the provider needs back with this step's calls."""

    @abstractmethod
    def _take(self, chunk: Json) -> list[Event]:
        """A chunk's events. The whole body of a reply that was not streamed is one chunk."""

    async def read(self, connection: Connection, request: Request) -> AsyncGenerator[Event, None]:
        """Raises `Failure` unless the provider says that it finished."""
        response = await connection.stream(request.path, request.body)
        pace, events = Pace(response), list[Event]()
        try:
            async with aclosing(_arrivals(response)) as arrivals:
                async for payloads in arrivals:
                    for payload in payloads:
                        self._over |= payload == b"[DONE]"
                        if not (self._over or self._error):
                            if len(payload) > 1000:  # Or it cannot be too deep for Python.
                                refuse_excess(payload)
                            events += self._take(json.loads(payload.decode(errors="replace")))
                    news, events = _joined(events), []
                    for event in news:
                        yield event
                    if self._over:
                        await _drain(arrivals)
                    if self._over or self._error:
                        break
                    if news and isinstance(news[-1], Text | Reasoning) and not self._finish:
                        await pace.rest()
        except (*BREAKS, *_MALFORMED):
            pass  # A broken connection or chunk ends the reply. Whether it was whole is seen below.
        finally:
            response.release()  # Closes the connection, unless all was read.
        for event in (*events, *self._tags.rest()):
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
            added.append(None if total is None else int(total) - self._counted[place])
            self._counted[place] += added[-1] or 0
        return Usage(self._model, *added)


async def _arrivals(response: aiohttp.ClientResponse) -> AsyncGenerator[list[bytes], None]:
    """The data lines, as many at a time as have arrived.

    Split as bytes, since `splitlines` would also split at a U+2028 inside the model's text.
    """
    if "json" in response.headers.get("content-type", ""):  # Some proxies never stream.
        yield [(await response.read()).removeprefix(codecs.BOM_UTF8)]
        return
    rest = bytearray()
    try:
        async for block in response.content.iter_any():
            ended, newline, begun = block.rpartition(b"\n")
            if newline:
                yield _payloads(bytes(rest) + ended)
                rest.clear()
            rest += begun
            if len(rest) > MAX_LINE:
                raise ValueError
    except BREAKS:  # aiohttp then withholds what had arrived, which may be the answer's end.
        rest += b"".join(response.content._buffer)
    yield _payloads(bytes(rest))


def _payloads(lines: bytes) -> list[bytes]:
    data = (line[5:].strip() for line in lines.split(b"\n") if line.startswith(b"data:"))
    return [payload for payload in data if payload]


def _joined(events: list[Event]) -> list[Event]:
    """Text that arrived together goes on together."""
    joined: list[Event] = []
    for kind, run in groupby(events, type):
        alike: list[Any] = [*run]
        joined += [kind("".join(e.text for e in alike))] if kind in (Text, Reasoning) else alike
    return joined


async def _drain(arrivals: AsyncIterator[object]) -> None:
    """A connection that was read to its end serves the next round, but a proxy may never end it."""
    with suppress(TimeoutError):
        async with asyncio.timeout(DRAIN_SECONDS):
            async for _ in arrivals:
                pass
