"""From a harness's events to the ledger's entries, one for each request to a model."""

import asyncio
import json
import math
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field
from decimal import Decimal
from threading import Lock
from typing import TypeVar

from django.db import transaction
from django.utils import timezone

from harnesses.contract import (
    End,
    Event,
    Fault,
    Harness,
    Prices,
    Reasoning,
    Retract,
    Step,
    Tariff,
    Task,
    Text,
    Turn,
    Usage,
    Working,
)
from nodes.inputs import storable
from nodes.live import runtime
from threads.usage import ledger
from threads.usage.models import NANO, TOKENS

T = TypeVar("T")

BYTES_A_TOKEN = 4
TOKENS_AN_IMAGE = 1000
MOST_TOKENS = 10**8  # For one request, so that a provider's nonsense overflows no column.
RETRY_SECONDS = 5
_CUT = {Fault.CUT_STREAM, Fault.STREAM_ERROR, Fault.RUNTIME_DIED}


@dataclass
class _Request:
    reported: list[int] = field(default_factory=lambda: [0] * len(TOKENS))
    written: int = 0  # Bytes.
    is_sent: bool = False


class Meter:
    """Runs a harness, and keeps what that spends until it is booked."""

    def __init__(self, harness: Harness) -> None:
        self._harness = harness
        self._unbooked: list[ledger.Entry] = []
        self._lock = Lock()  # The event loop adds entries, and writer threads take them.

    async def run(self, task: Task) -> AsyncGenerator[Event, None]:
        request, steps = _Request(), list[Step]()
        tariff, model = None, ""

        def close(*, whole: bool) -> _Request:
            if request.is_sent or request.written:
                used = tariff or Tariff(self._harness.id, model)
                with self._lock:
                    self._unbooked.append(_entry(task, steps, used, request, whole))
            return _Request()

        try:
            async with aclosing(self._harness.run(task)) as events:
                async for event in events:
                    match event:
                        case Text() | Reasoning():
                            request.written += _size(event.text)
                        case Working() if request.is_sent:
                            request.written += 1
                        case Tariff():
                            tariff = event
                        case Usage():
                            model, request.is_sent = event.model, True
                            for place, name in enumerate(TOKENS):
                                request.reported[place] += int(getattr(event, name) or 0)
                        case Retract():
                            request = close(whole=False)
                        case Step():
                            request.written += _size(*(c.name + c.arguments for c in event.calls))
                            request = close(whole=True)
                            steps.append(event)
                        case End() if event.fault and not (
                            request.written or any(request.reported)
                        ):
                            request = _Request()  # It was refused.
                        case End():
                            request = close(whole=event.fault not in _CUT)
                    yield event
        finally:
            close(whole=False)

    def book_with(self, work: Callable[[], T]) -> T:
        """Do `work`, and book in the same transaction.

        Entries are given up before the commit. If its outcome is unknown, none is booked twice.
        """
        with transaction.atomic():
            done = work()
            with self._lock:
                entries, self._unbooked = self._unbooked, []
            try:
                ledger.add(entries)
            except Exception:
                with self._lock:
                    self._unbooked += entries
                raise
        return done

    async def book(self) -> None:
        """For what no write took along. It needs no lease: a deleted thread has spent it too."""
        try:
            if self._unbooked:
                await runtime.write(self.book_with, lambda: None)
        except runtime.OUTAGE:
            asyncio.get_running_loop().call_later(RETRY_SECONDS, lambda: runtime.spawn(self.book()))


def _entry(
    task: Task, steps: Iterable[Step], tariff: Tariff, request: _Request, whole: bool
) -> ledger.Entry:
    given, made, read, written = (min(max(n, 0), MOST_TOKENS) for n in request.reported)
    reported = given + made
    given = given or _prompt_tokens(task, steps)
    if not (whole and made):  # Anthropic reports one token at the start, and the rest at the end.
        made = max(made, math.ceil(request.written / BYTES_A_TOKEN))
    tokens = given, made, read, written
    place = task.user_id, timezone.localdate(), tariff.provider, storable(tariff.model)[:255]
    return ledger.Entry(*place, *tokens, given + made - reported, _cost(tariff.prices, *tokens))


def _cost(prices: Prices, given: int, made: int, read: int, written: int) -> int:
    tokens = max(given - read - written, 0), made, read, written
    millionths = sum(
        (count * price for count, price in zip(tokens, prices, strict=True)), Decimal()
    )
    return round(millionths * NANO / 10**6)


def _prompt_tokens(task: Task, steps: Iterable[Step]) -> int:
    size, images = _size(task.instructions), 0
    size += sum(_size(t.name, t.description, json.dumps(t.parameters)) for t in task.tools)
    since = (Turn("assistant", "", [*zip(s.calls, s.results, strict=False)]) for s in steps)
    for said in (*task.history, *since):
        size += _size(said.text, *(call.arguments + result.text for call, result in said.calls))
        images += len(said.images) + sum(len(result.images) for _, result in said.calls)
    return math.ceil(size / BYTES_A_TOKEN) + images * TOKENS_AN_IMAGE


def _size(*texts: str) -> int:
    return sum(len(text.encode(errors="replace")) for text in texts)
