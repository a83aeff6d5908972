"""The conversations of a JSON file, one at a time, so that memory does not grow with the file."""

import codecs
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from itertools import chain, takewhile
from typing import IO, Any, Literal, NamedTuple

import ijson

MAX_BYTES = 256 * 2**20  # Of one conversation,
MAX_VALUES = 10_000_000  # and the keys and values in it.
CHUNK = 2**16

# NUL and half a surrogate pair, which no database stores and the parser would garble or refuse.
_SUSPECT = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
_UNSTORABLE = re.compile(
    r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u0000|u[dD][89a-fA-F]\w\w))"
)

_STARTS: dict[str, type] = {"start_map": dict, "start_array": list}
_ENDS = {"end_map", "end_array"}

Event = tuple[str, Any]
Cause = Literal["truncated", "malformed", "misencoded", "heavy"]


class Damaged(Exception):
    def __init__(self, cause: Cause) -> None:
        self.cause = cause


class Oversized(NamedTuple):
    """Stands for a value past the limits."""

    beginning: Any


def check(file: IO[bytes]) -> Iterator[None]:
    """Raise `Damaged` unless all of the file is JSON. Yields as it goes."""
    for _size, _events in _parsed(file):
        yield


def each_in(file: IO[bytes]) -> Iterator[Any]:
    """The items of an array, also in `{"conversations": …}`, or else each value of the file."""
    meter = _Meter()
    events = chain.from_iterable(meter.counting(_parsed(file)))
    for event, value in events:
        if event == "start_array":
            yield from _items(events, meter)
        elif event != "start_map":
            yield value
        else:
            whole, wraps = {}, False
            for _event, key in takewhile(lambda each: each[0] == "map_key", events):
                first = next(events)
                if key == "conversations" and first[0] == "start_array":
                    wraps = True
                    yield from _items(events, meter)
                else:
                    whole[key] = _built(first, events, meter)
            if not wraps:
                yield meter.weighed(whole)


class _Meter:
    """How much has been read since the last conversation."""

    size = count = 0
    exceeded = False

    def counting(self, chunks: Iterator[tuple[int, list[Event]]]) -> Iterator[list[Event]]:
        for size, events in chunks:
            self.size, self.count = self.size + size, self.count + len(events)
            self.exceeded = self.size > MAX_BYTES or self.count > MAX_VALUES
            yield events

    def weighed(self, value: Any) -> Any:
        exceeded, self.exceeded, self.size, self.count = self.exceeded, False, 0, 0
        return Oversized(value) if exceeded else value


def _items(events: Iterator[Event], meter: _Meter) -> Iterator[Any]:
    for first in takewhile(lambda each: each[0] != "end_array", events):
        yield meter.weighed(_built(first, events, meter))


def _built(first: Event, events: Iterator[Event], meter: _Meter) -> Any:
    """Not by `ijson.items`, which has no limits, and needs memory by the square of the nesting."""
    top: Any = []
    outer: list[Any] = []
    key, built = None, top
    for event, value in chain([first], events):
        if event == "map_key":
            key = value
            continue
        if event in _ENDS:
            top = outer.pop()
        elif meter.exceeded:  # Only the nesting is followed.
            if event in _STARTS:
                outer.append(top)
        else:
            if event in _STARTS:
                value = _STARTS[event]()
            elif type(value) is Decimal:
                value = float(value)
            if type(top) is dict:
                top[key] = value
            else:
                top.append(value)
            if event in _STARTS:
                outer.append(top)
                top = value
        if not outer:
            break
    return built[0] if built else None


def _parsed(file: IO[bytes]) -> Iterator[tuple[int, list[Event]]]:
    """The length and the events of each chunk."""
    events = ijson.sendable_list()
    # Its floats would come with a limit on integers, and one large id would spoil a whole file.
    parser = ijson.basic_parse_coro(events, multiple_values=True, use_float=False)
    cause: Cause = "malformed"
    unbroken = 0  # Bytes of one string, which the parser holds.
    try:
        for text in _chunks(file):
            if _SUSPECT.search(text):
                text = _UNSTORABLE.sub(lambda found: r"\ufffd" if found[1] else found[0], text)
            parser.send(chunk := text.encode())
            if (unbroken := 0 if events else unbroken + len(chunk)) > MAX_BYTES:
                raise Damaged("heavy")
            yield len(chunk), events
            events.clear()
        cause = "truncated"
        parser.close()
    except UnicodeError as error:
        ends_early = getattr(error, "reason", "") in ("unexpected end of data", "truncated data")
        raise Damaged("truncated" if ends_early else "misencoded") from None
    except (ijson.JSONError, ValueError, ArithmeticError):
        raise Damaged(cause) from None
    yield 0, events


def _chunks(file: IO[bytes]) -> Iterator[str]:
    """Each ends at punctuation, and so never within an escape."""
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    held: list[str] = []
    for text in codecs.iterdecode(iter(partial(file.read, CHUNK), b""), encoding):
        if end := max(map(text.rfind, '",[]')) + 1:
            yield "".join([*held, text[:end]])
            held.clear()
        elif len(held) * CHUNK > MAX_BYTES:
            raise Damaged("heavy")
        held.append(text[end:])
    if rest := "".join(held):
        yield rest
