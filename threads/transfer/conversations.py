"""The one shape that every format is read into."""

from dataclasses import field
from datetime import datetime
from typing import Literal

from pydantic import ConfigDict
from pydantic.dataclasses import dataclass

from nodes.patches import Json

MAX_CHARACTERS = 20_000_000  # Of one message.

Role = Literal["user", "assistant", "other"]
_checked = ConfigDict(coerce_numbers_to_str=True)


@dataclass(config=_checked, slots=True)
class Attachment:
    """A file of a message. The export may hold its bytes, under `file_id`, or its `content`."""

    name: str
    file_id: str = ""
    content: bytes | None = None
    text: str | None = None  # All that was kept of it.


@dataclass(config=_checked, slots=True)
class ToolUse:
    name: str
    arguments: str
    result: str | None = None
    failed: bool = False
    text_end: int = 0  # How much of the answer came before it.


@dataclass(config=_checked, slots=True)
class Message:
    key: str
    parent: str | None
    role: Role
    text: str = ""
    reasoning: str = ""
    model: str = ""
    at: datetime | None = None
    stopped: bool = False
    error: str = ""
    tools: list[ToolUse] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    # The rest is what the site's own records hold, and what storing the attachments adds.
    columns: Json = field(default_factory=dict)
    calls: list[Json] = field(default_factory=list)  # The columns of each, and its `whole_result`.
    sub_threads: dict[str, "Conversation"] = field(default_factory=dict)  # By their slugs.


@dataclass(config=_checked, slots=True)
class Conversation:
    source: str
    key: str
    title: str
    messages: list[Message]
    leaf: str | None = None  # The last message on screen.
    created_at: datetime | None = None
    updated_at: datetime | None = None
    archived: bool = False
    pinned: bool = False
    is_continued: bool = False  # A long one is stored in parts, and this is not the first.
    # As for a message.
    columns: Json = field(default_factory=dict)
    path: str = ""  # Where it belongs, if not among the owner's chats.
    sources: set[int] = field(default_factory=set)  # The nodes that its model has read.
    read_unknown: bool = False  # It has read others too, which are not here.
