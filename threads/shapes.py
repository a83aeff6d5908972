"""Threads and messages as the API, the live stream and the page's templates see them."""

import json
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.urls import reverse

from nodes.patches import Json
from threads.inputs import Composer
from threads.models import Call, Cell, Notification, Thread


def state(thread: Thread) -> Json:
    """The part of a thread that changes."""
    return {
        "name": thread.name,
        "status": thread.status,
        "requested_status": thread.requested_status or None,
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
        "version": thread.version,
        **state(thread),
    }


def message(cell: Cell) -> Json:
    return {
        "id": cell.message_id,
        "position": cell.position,
        "role": cell.role,
        "status": cell.status,
        "text": cell.text,
        "reasoning": cell.reasoning,
        "context_path": cell.context_path or None,
        "attachments": cell.attachments,
        "tool_calls": [_call(call) for call in cell.calls],
        "verdict": cell.verdict or None,
        "error": cell.error or None,
        "harness": cell.harness or None,
        "agent": cell.agent or None,
        "model": cell.model or None,
        "effort": cell.effort or None,
        "input_tokens": cell.input_tokens,
        "output_tokens": cell.output_tokens,
        "started_at": _time(cell.started_at),
        "finished_at": _time(cell.finished_at),
    }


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


def page_url(path: str) -> str:
    return reverse("chat", args=[path])


def _call(call: Call) -> Json:
    arguments: Any = call.arguments
    with suppress(ValueError, RecursionError):  # Broken arguments show as the model wrote them.
        arguments = json.loads(call.arguments, parse_constant=str)
    return {
        "id": call.call_id,
        "name": call.name,
        "arguments": arguments,
        "result": call.result,
        "delegation_path": None,
        "status": call.status,
    }


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="milliseconds") if moment else None


_EMPTY_COMPOSER = Composer().model_dump()
