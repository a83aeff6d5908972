"""The site's own format: what an export holds, and all that an import takes from one.

A field with a column's name is that column. Ids are those of the site that wrote the record.
"""

from datetime import UTC, datetime
from typing import Annotated, Literal

import pydantic
from pydantic import AwareDatetime, Field, TypeAdapter

from nodes.inputs import Content, Label
from threads.engine.outcome import Verdict
from threads.inputs import Composer, MessageId
from threads.models import CallStatus, CellStatus, Status
from threads.transfer.conversations import MAX_CHARACTERS

Time = Annotated[
    AwareDatetime, Field(gt=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))
]
LongText = Annotated[str, Field(max_length=MAX_CHARACTERS)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Id = Annotated[int, Field(ge=0, lt=2**63)]
Tokens = Annotated[int, Field(ge=0, lt=2**63)] | None
Image = tuple[Annotated[str, Field(pattern=r"^image/\w+$")], str]


class Part(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(from_attributes=True, hide_input_in_errors=True)


class Enclosure(Part):
    """What the model got of an attachment."""

    path: str
    text: str
    images: list[Image] = []
    sources: list[Id] = []


class Change(Part):
    id: Id
    path: str
    operation: str
    version_before: Count | None
    version_after: Count
    moved_from: str = ""
    undone: bool = False


class Call(Part):
    call_id: str
    name: str
    arguments: LongText
    status: CallStatus
    result: LongText | None
    step: Count
    text_end: Count
    reasoning_end: Count
    images: list[Image] = []
    question: str = ""
    approved: bool | None = None
    delegation: str = ""
    changes: list[Change] = []
    whole_result: str | None = None


class Message(Part):
    id: Id
    follows: Id | None = None
    message_id: MessageId
    role: Literal["user", "assistant"]
    status: CellStatus
    text: LongText
    reasoning: LongText = ""
    language: Annotated[str, Field(pattern=r"^[A-Za-z-]*$", max_length=16)] = ""
    context_path: str = ""
    attachments: list[str] = []
    enclosures: list[Enclosure] = []
    steps: Count = 0
    posted: bool = False
    harness: Label = ""
    agent: str = ""
    model: Label = ""
    effort: Label = ""
    requested_model: Label = ""
    verdict: Verdict | Literal[""] = ""
    error: str = ""
    notice: str = ""
    recap: LongText = ""
    recap_before: Count | None = None
    recap_steps: Count = 0
    input_tokens: Tokens = None
    output_tokens: Tokens = None
    cache_read_tokens: Tokens = None
    cache_write_tokens: Tokens = None
    created_at: Time
    modified_at: Time
    started_at: Time
    finished_at: Time | None = None
    tool_calls: list[Call] = []
    children: list["Thread"] = []  # Its sub-threads.


class Record(Part):
    meshthreads: Literal[1] = 1
    user: str = ""  # Whose home its paths refer to.


class Node(Record):
    id: Id
    path: str
    name: Label
    created_at: Time
    modified_at: Time


class Thread(Node):
    kind: Literal["thread"] = "thread"
    about: str = ""
    status: Status
    summary: str = ""
    named: bool = False
    pinned: bool = False
    unlisted: bool = False
    unread: bool = False
    active_at: Time
    composer: Content = {}
    sources: list[Id] = []
    leaf: Id | None = None  # The last of the current messages.
    messages: list[Message] = []  # The current ones, then each earlier branch.


class Version(Node):
    """A plain node as one change left it. The versions of a node follow each other in order."""

    kind: Literal["version"] = "version"
    private: bool = False
    number: Annotated[Count, Field(gt=0)]
    node_type: Label
    content: Content
    file_name: Label = ""  # Under which a file's bytes were first read.
    author_name: str | None = None
    agent: Label = ""


class Draft(Record):
    """The composer of a chat that has not begun."""

    kind: Literal["draft"] = "draft"
    about: str | None = None
    composer: Composer


parse = TypeAdapter[Thread | Version | Draft](
    Annotated[Thread | Version | Draft, Field(discriminator="kind")]
).validate_json
