"""What a run leaves behind, as the API tells it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from nodes import patches
from nodes.patches import Json

FINISHED = ("success", "failed", "cancelled")


@dataclass(frozen=True)
class Record:
    """One thread."""

    acknowledged: list[str]  # Texts, no two alike.
    thread: Json
    messages: list[Json]
    view: Json | None = None  # What its event stream added up to, if it was followed.


@dataclass(frozen=True)
class Family:
    """A thread and its sub-threads, with the folder that they work in."""

    records: list[Record]
    ledger: Json
    documents: Counter[str] = field(default_factory=Counter)  # By path, as the next two.
    binned: Counter[str] = field(default_factory=Counter)
    approved: set[str] = field(default_factory=set)
    outlived: list[str] = field(default_factory=list)  # Seen running after their call had ended.

    def calls(self) -> Iterator[tuple[Json, Json]]:
        """Each with its cell."""
        for record in self.records:
            yield from ((cell, call) for cell in record.messages for call in cell["tool_calls"])


def at_rest(thread: Json) -> bool:
    return thread["status"] in ("idle", "cancelled") and not thread["pending"]


def view_difference(record: Record) -> Json:
    if record.view is None:
        return {}
    stored = {name: value for name, value in record.thread.items() if name != "pending"}
    stored["messages"] = {m["id"]: m for m in record.messages + record.thread["pending"]}
    # A merge patch cannot tell null from absent.
    return patches.between(_comparable(record.view), _comparable(stored))


def _comparable(document: Json) -> Json:
    """A stream shortens long results, so only their starts are compared."""
    whole: Json = patches.apply({}, document)
    for cell in whole.get("messages", {}).values():
        cell["tool_calls"] = [
            call | {"shortened": None, "result": (call["result"] or "")[:1000]}
            for call in cell["tool_calls"]
        ]
    return whole
