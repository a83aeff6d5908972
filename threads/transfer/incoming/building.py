"""A conversation as rows: those that the operations would have left, had it been held here."""

import secrets
from collections.abc import Iterable
from datetime import datetime
from itertools import groupby
from types import SimpleNamespace
from typing import NamedTuple, cast

from django.utils import timezone
from django.utils.translation import gettext as _

from nodes import paths
from nodes.access import User
from nodes.models import MeshNode
from nodes.patches import Json
from threads.changes import placing, queueing
from threads.changes.witnesses import witness
from threads.engine import journal
from threads.inputs import MAX_ID
from threads.models import (
    Branch,
    Call,
    CallStatus,
    Cell,
    CellStatus,
    LongResult,
    Source,
    Status,
    Thread,
)
from threads.summaries import summary_of
from threads.transfer import trees
from threads.transfer.conversations import Conversation, Message
from threads.transfer.incoming.rows import Ids, Rows

_BLANK_CELL = {field.attname: field.get_default() for field in Cell._meta.concrete_fields}


class Spot(NamedTuple):
    """Where a message lies."""

    cell: int | None
    branch: int | None
    position: int


START = Spot(None, None, -1)


class Place(NamedTuple):
    """The thread that messages go into."""

    id: int
    path: str
    source: str
    at: datetime  # For messages without a time.
    hidden: bool = False
    root: int | None = None
    depth: int = 0


class Builder:
    """The rows of one conversation, with its sub-threads."""

    def __init__(self, user: User, ids: Ids) -> None:
        self._user, self._ids, self._language = user, ids, queueing.language()
        self._owned = {"owner_id": user.pk, "asker_id": user.pk}
        self._prefix = secrets.token_hex(6)  # Ids that sort together are quick to index.
        self.rows = Rows()
        self.spots: dict[str | None, Spot] = {None: START}
        self.changes: list[tuple[int, Json]] = []  # What each thread's agent did to nodes.
        self.count = 0

    def thread(self, given: Conversation, picks: Json) -> Place:
        first = next(iter(given.messages), None)
        names = [each.name for each in first.attachments] if first else []
        title = " ".join(given.title.split())[:255] or queueing.title(
            first.text if first else "", names
        )
        home = self._user.username
        path = given.path or f"{home}/_Thread/{placing.slug(title)}-{secrets.token_hex(4)}"
        hidden = given.columns.get("unlisted", False)  # A program's stays out of search.
        place = Place(self._ids.take(MeshNode), path, given.source, started(given), hidden)
        own = {"name": title or _("Untitled"), "content": {"main_node": home}, "composer": picks}
        self._thread(given, place, own)
        for node in given.sources | ({place.id} if given.read_unknown else set()):
            self.rows.add(
                Source, {"id": self._ids.take(Source), "thread_id": place.id, "node": node}
            )
        return place

    def cells(self) -> dict[str, int | None]:
        return {key: spot.cell for key, spot in self.spots.items() if key is not None}

    def branch(self, place: Place, line: list[Message], branch: int) -> None:
        after = self.spots[line[0].parent]
        where = {"thread_id": place.id, "after_id": after.cell, "position": after.position + 1}
        self.rows.add(Branch, {"id": branch, "created_at": line[0].at or place.at, **where})
        self.line(place, line, branch)

    def line(self, place: Place, line: Iterable[Message], branch: int | None) -> None:
        at = place.at
        for message in line:
            spot = Spot(self._ids.take(MeshNode), branch, self.spots[message.parent].position + 1)
            self.spots[message.key], at = spot, message.at or at
            self._cell(place, message, spot, at)

    def _thread(self, given: Conversation, place: Place, own: Json) -> None:
        paths.checked(f"{place.path}/{'x' * MAX_ID}")
        current, *others = [*trees.lines(given.messages)] or [[]]
        self.line(place, current, None)
        # Versions are numbered by their ids, so the newest, which come first, get the highest.
        reserved = sorted((self._ids.take(Branch) for _line in others), reverse=True)
        forks: list[Json] = []
        for line, branch in zip(others, reserved, strict=True):
            self.branch(place, line, branch)
            if (after := self.spots[line[0].parent]).branch is None:
                forks.insert(0, {"id": branch, "position": after.position + 1})
        last = next((each for each in reversed(current) if each.role == "assistant"), None)
        columns = {
            **self._node(place.id, place.path, Thread.NODE_TYPE, place.at, place.hidden),
            "named": bool(given.title.strip()),
            "pinned": given.pinned,
            "status": Status.DONE if given.archived else Status.IDLE,
            "summary": summary_of(_status(last), last.text, last.error) if last else "",
            "active_at": (active := last_active(given)),
            "modified_at": active,
            "length": len(current),
            "forks": forks,
            **own,
            **given.columns,
        }
        self.rows.add(Thread, columns)
        self.rows.index(place.id, columns["name"], "")

    def _cell(self, place: Place, message: Message, spot: Spot, at: datetime) -> None:
        self.count += 1
        message_id = message.columns.get("message_id") or f"{self._prefix}{self.count:04x}"
        path, hidden = f"{place.path}/{message_id}", place.hidden or spot.branch is not None
        columns: Json = self._node(spot.cell, path, Cell.NODE_TYPE, at, hidden) | {
            "thread_id": place.id,
            "branch_id": spot.branch,
            "position": spot.position,
            "role": message.role,
            "status": CellStatus.COMPLETED.value,
            "language": self._language,
            "text": message.text,
            "started_at": at,
        }
        calls = message.calls or _calls(message)
        if message.role == "assistant":
            # No verdict: that is for a round whose end this site has seen.
            columns["status"], columns["error"] = _status(message).value, message.error
            columns["harness"], columns["model"] = place.source, message.model[:255]
            columns["reasoning"] = message.reasoning
            columns["steps"] = calls[-1]["step"] if calls else 0
        columns |= message.columns
        columns["message_id"] = message_id
        journalled = (
            [self._call(place, spot, call) for call in calls] if columns.get("steps") else []
        )
        # As good as a Cell to `witness`, at a tenth of the cost.
        cell = SimpleNamespace(**_BLANK_CELL | columns, calls=journalled)
        columns["witness"] = witness(cast(Cell, cell))
        self.rows.add(Cell, columns)
        if message.text:
            self.rows.index(columns["id"], "", message.text)
        for slug, child in message.sub_threads.items():
            root, depth = place.root or place.id, place.depth + 1
            inner = Place(self._ids.take(MeshNode), f"{path}/{slug}", "", at, hidden, root, depth)
            self._thread(child, inner, {"parent_id": spot.cell, "root": root, "depth": depth})

    def _call(self, place: Place, spot: Spot, given: Json) -> Call:
        columns: Json = given | {"id": self._ids.take(Call), "cell_id": spot.cell}
        if whole := columns.pop("whole_result", None):  # Its first page names it by its id.
            self.rows.add(LongResult, {"call_id": columns["id"], "text": whole})
            columns["result"] = journal.page(LongResult(pk=columns["id"], text=whole), 0)
        self.rows.add(Call, columns)
        self.changes += [(place.id, change) for change in columns.get("changes", ())]
        return Call(**columns)

    def _node(self, pk: int | None, path: str, kind: str, at: datetime, hidden: bool) -> Json:
        times = {"created_at": at, "modified_at": at}
        node = {"id": pk, "node_id": pk, "path": path, "node_type": kind, "owner_only": hidden}
        return node | times | self._owned


def started(given: Conversation) -> datetime:
    times = (each.at for each in given.messages if each.at)
    return given.created_at or min(times, default=given.updated_at or timezone.now())


def last_active(given: Conversation) -> datetime:
    times = (each.at for each in given.messages if each.at)
    return min(given.updated_at or max(times, default=started(given)), timezone.now())


def _status(answer: Message) -> CellStatus:
    """Completed only if its calls returned, and something came after them."""
    if answer.error:
        return CellStatus.ERROR
    closing = answer.text[answer.tools[-1].text_end if answer.tools else 0 :]
    if answer.stopped or any(tool.result is None for tool in answer.tools):
        return CellStatus.CANCELLED
    return CellStatus.COMPLETED if closing.strip() or answer.attachments else CellStatus.CANCELLED


def _calls(answer: Message) -> list[Json]:
    calls: list[Json] = []
    for step, (end, tools) in enumerate(groupby(answer.tools, lambda tool: tool.text_end), 1):
        for tool in tools:
            status = CallStatus.FAILED if tool.failed else CallStatus.SUCCESS
            place = {"step": step, "text_end": end, "reasoning_end": len(answer.reasoning)}
            calls.append(
                place
                | {"call_id": f"call_{len(calls)}", "name": tool.name, "arguments": tool.arguments}
                | {"result": tool.result}
                | {"status": (CallStatus.CANCELLED if tool.result is None else status).value}
            )
    return calls
