"""Threads and messages as the API, the live stream and the page's templates see them."""

import math
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import chain
from typing import Any

import pydantic_core
from django.urls import reverse

from nodes import paths
from nodes.live.changes import Item
from nodes.patches import Json
from threads.inputs import Composer
from threads.models import Call, CallStatus, Cell, Notification, Thread

PREVIEW = 2000  # Characters.


def state(thread: Thread) -> Json:
    """The part of a thread that changes."""
    return {
        "name": thread.name,
        "named": thread.named,
        "pinned": thread.pinned,
        "unread": thread.unread,
        "status": thread.status,
        "requested_status": thread.requested_status or None,
        "waiting_for": thread.waiting or None,
        "summary": thread.summary,
        "composer": _EMPTY_COMPOSER | thread.composer,
        "branches": thread.forks,
        "queued_at": _time(thread.queued_at),
        "retry_at": _time(thread.retry_at),
    }


def thread(thread: Thread) -> Json:
    return {
        "path": thread.path,
        "url": page_url(thread.path),
        "created_by": thread.owner.username,
        "created_at": _time(thread.created_at),
        "main_node": thread.content["main_node"],
        "parent": paths.parent(paths.parent(thread.path)) if thread.parent_id else None,
        "version": thread.version,
        **state(thread),
    }


def message(cell: Cell, *, whole: bool = False) -> Json:
    return {
        "id": cell.message_id,
        "position": cell.position,
        "role": cell.role,
        "status": cell.status,
        "text": cell.text,
        "reasoning": cell.reasoning,
        "context_path": cell.context_path or None,
        "attachments": cell.attachments,
        **calls(cell, whole=whole),
        "verdict": cell.verdict or None,
        "error": cell.error or None,
        "recap": {"text": cell.recap, "before": cell.recap_before} if cell.recap else None,
        "notice": cell.notice or None,
        "harness": cell.harness or None,
        "agent": cell.agent or None,
        "model": cell.model or None,
        "effort": cell.effort or None,
        "input_tokens": cell.input_tokens,
        "output_tokens": cell.output_tokens,
        "cache_read_tokens": cell.cache_read_tokens,
        "cache_write_tokens": cell.cache_write_tokens,
        "started_at": _time(cell.started_at),
        "finished_at": _time(cell.finished_at),
    }


def calls(cell: Cell, *, whole: bool = False) -> Json:
    """Pages and the live stream shorten what is long in them."""
    shown = [_call(cell, call, whole) for call in cell.calls]
    return {"tool_calls": shown, "updated_nodes": updated_nodes(cell)}


def call_item(cell: Cell, call: Call) -> Item:
    return Item(cell.message_id, "tool_calls", _call(cell, call, whole=False))


def change_items(cell: Cell, call: Call) -> list[Item]:
    """The entries of `updated_nodes` that `call` has a part in."""
    if not (changed := {change["id"] for change in call.changes}):
        return []
    merged = _merged(cell.journal.values_list("changes", flat=True))
    return [Item(cell.message_id, "updated_nodes", e) for e in merged if e["id"] in changed]


def updated_nodes(cell: Cell) -> list[Json]:
    return _merged(call.changes for call in cell.calls)


def _merged(changes_by_call: Iterable[list[Json]]) -> list[Json]:
    """One entry a node: its first version before, and its last change."""
    merged: dict[int, Json] = {}
    for change in chain.from_iterable(changes_by_call):
        first = merged.get(change["id"], change)
        merged[change["id"]] = {
            "undone": False,
            **change,
            "version_before": first["version_before"],
        }
    return list(merged.values())


def notification(notification: Notification, thread_path: str) -> Json:
    return {
        "id": notification.pk,
        "thread": thread_path,
        "url": page_url(thread_path),
        "succeeded": notification.succeeded,
        "title": notification.title,
        "preview": notification.preview,
        "created_at": _time(notification.created_at),
    }


def notifications(rows: Iterable[Notification]) -> list[Json]:
    """Of rows from `reading.notifications`."""
    return [notification(row, vars(row)["thread"]) for row in rows]


@lru_cache(4096)
def page_url(path: str) -> str:
    return reverse("chat", args=[path])


def _call(cell: Cell, call: Call, whole: bool) -> Json:
    whole = whole or call.status == CallStatus.AWAITING_APPROVAL
    shortened = not whole and max(len(call.arguments), len(call.result or "")) > PREVIEW
    end = PREVIEW if shortened else None
    arguments: Any = call.arguments
    with suppress(ValueError):  # Broken arguments show as the model wrote them.
        arguments = _shown(pydantic_core.from_json(arguments, allow_inf_nan=False), end)
    return {
        "id": call.call_id,
        "name": call.name,
        "arguments": arguments[:end] if isinstance(arguments, str) else arguments,
        "result": call.result and call.result[:end],
        "shortened": shortened,
        "text_offset": call.text_end,
        "delegation_path": f"{cell.path}/{call.delegation}" if call.delegation else None,
        "status": call.status,
        "question": call.question or None,
    }


def _shown(value: Any, end: int | None) -> Any:
    if isinstance(value, dict):
        return {key: _shown(inner, end) for key, inner in value.items()}
    if isinstance(value, list):
        return [_shown(inner, end) for inner in value]
    if isinstance(value, float) and math.isinf(value):  # 1e999 has no JSON of its own.
        return str(value)
    return value[:end] if isinstance(value, str) else value


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="milliseconds") if moment else None


_EMPTY_COMPOSER = Composer().model_dump()
