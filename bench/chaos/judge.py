"""Holds what the site stored against what it acknowledged and what the model said."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from bench.chaos.answers import answer_to
from nodes import patches
from nodes.patches import Json


class Breach(StrEnum):
    LOST = "acknowledged messages lost"
    DOUBLED = "cells or text doubled"
    WEDGED = "threads wedged"
    FALSE_COMPLETED = "false `completed`"
    STALE_VIEW = "streams that differ from the store"


@dataclass(frozen=True)
class Record:
    acknowledged: list[str]  # Texts, no two alike.
    thread: Json
    messages: list[Json]
    view: Json | None = None  # What its event stream added up to, if it was followed.


def breaches(record: Record) -> Iterator[tuple[Breach, str]]:
    """Each broken promise, with the evidence."""
    thread, cells = record.thread, record.messages + record.thread["pending"]
    stored = Counter(cell["text"] for cell in cells if cell["role"] == "user")
    yield from ((Breach.LOST, text) for text in record.acknowledged if not stored[text])
    yield from ((Breach.DOUBLED, text) for text, count in stored.items() if count > 1)
    yield from _of_answers(record.messages)
    if not at_rest(thread) or not all(map(_is_settled, cells)) or _is_unanswered(cells):
        yield Breach.WEDGED, f"{thread['status']}: {cells[-2:]}"
    if difference := view_difference(record):
        yield Breach.STALE_VIEW, str(difference)


def at_rest(thread: Json) -> bool:
    return thread["status"] in ("idle", "cancelled") and not thread["pending"]


def view_difference(record: Record) -> Json:
    if record.view is None:
        return {}
    stored = {name: value for name, value in record.thread.items() if name != "pending"}
    stored["messages"] = {m["id"]: m for m in record.messages + record.thread["pending"]}
    # A merge patch cannot tell null from absent.
    return patches.between(patches.apply({}, record.view), patches.apply({}, stored))


def _of_answers(messages: list[Json]) -> Iterator[tuple[Breach, str]]:
    prompt, asked = None, 0
    for cell in messages:
        if cell["role"] == "user":
            prompt, asked = cell["text"], asked + 1
            continue
        if prompt is None:
            yield Breach.DOUBLED, f"a second answer: {cell}"
            continue
        right, prompt = answer_to(prompt, asked), None
        calls, due = [call["status"] for call in cell["tool_calls"]], int(bool(right.before_call))
        if not right.text.startswith(cell["text"]) or len(calls) > due:
            yield Breach.DOUBLED, f"{cell} is not the start of {right}"
        # The site has no such tool, so a call that has returned has failed.
        whole = cell["text"] == right.text and calls == ["failed"] * due and not right.cut
        if cell["status"] == "completed" and not whole:
            yield Breach.FALSE_COMPLETED, f"{cell} is not all of {right}"


def _is_settled(cell: Json) -> bool:
    named = cell["status"] == "error" and bool(cell["error"])
    return named or cell["status"] in ("completed", "cancelled")


def _is_unanswered(cells: list[Json]) -> bool:
    return bool(cells) and cells[-1]["role"] == "user"
