"""The shapes of `threads.shapes`, for the schema."""

from datetime import date, datetime
from typing import Any, Literal

from nodes.api.docs import Shape
from threads.inputs import Composer
from threads.models import CallStatus, CellStatus, Status, Waiting


class ToolCall(Shape):
    id: str
    name: str
    arguments: Any
    result: str | None
    shortened: bool
    text_offset: int
    delegation_path: str | None
    status: CallStatus
    question: str | None


class NodeChange(Shape):
    id: int
    path: str
    operation: str
    version_before: int | None
    version_after: int
    undone: bool
    moved_from: str = ""
    inside: int = 0


class ChangeWithDiff(NodeChange):
    diff: list[str]


class Recap(Shape):
    text: str
    before: int


class ThreadMessage(Shape):
    id: str
    position: int | None
    role: Literal["user", "assistant"]
    status: CellStatus
    text: str
    reasoning: str
    context_path: str | None
    attachments: list[str]
    tool_calls: list[ToolCall]
    updated_nodes: list[NodeChange]
    verdict: Literal["answered", "tool_call_unfinished", "no_output", "no_final_answer"] | None
    error: str | None
    recap: Recap | None
    notice: str | None
    harness: str | None
    agent: str | None
    model: str | None
    effort: str | None
    input_tokens: int | None
    output_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    started_at: datetime
    finished_at: datetime | None


class Branch(Shape):
    id: int
    position: int
    message_id: str
    is_newer: bool
    is_reworded: bool


class Thread(Shape):
    """Only its owner gets the optional fields, and `answer` comes only with `wait`."""

    path: str
    url: str
    name: str
    named: bool
    created_by: str
    created_at: datetime
    main_node: str
    parent: str | None
    version: int
    status: Status
    requested_status: Literal["cancelled"] | None
    waiting_for: Waiting | None
    summary: str
    queued_at: datetime | None
    retry_at: datetime | None
    pinned: bool = False
    unread: bool = False
    composer: Composer = Composer()
    branches: list[Branch] = []
    pending: list[ThreadMessage] = []
    answer: ThreadMessage | None = None


class Notification(Shape):
    id: int
    thread: str
    url: str
    succeeded: bool
    title: str
    preview: str
    created_at: datetime


class Amounts(Shape):
    requests: int
    tokens: int
    cached_tokens: int
    estimated_tokens: int
    cost: float


class DayUsage(Amounts):
    day: date


class ModelUsage(Amounts):
    model: str


class Limit(Shape):
    shared: bool
    group: str | None
    max_tokens: int | None
    max_cost: float | None
    tokens: int
    cost: float
    reached: bool


class Usage(Shape):
    days: list[DayUsage]
    models: list[ModelUsage]
    limits: list[Limit]
    lifts_at: datetime
