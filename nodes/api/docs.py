"""What an endpoint says of itself. `schema.py` turns that into OpenAPI, on first request."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal, NamedTuple, TypeVar

import pydantic

from nodes.patches import Json

Method = TypeVar("Method", bound=Callable[..., Any])

# In place of a shape.
BYTES, EVENTS = "application/octet-stream", "text/event-stream"


class Doc(NamedTuple):
    summary: str
    gives: Any
    statuses: tuple[int, ...]
    takes: Any
    reads: list[str]


def doc(
    summary: str, gives: Any = None, *statuses: int, takes: Any = None, reads: str = ""
) -> Callable[[Method], Method]:
    """`gives` and `takes` are pydantic models or type hints, and `list[Shape]` is a page of them.

    The status is 200, or 204 if it gives nothing. `reads` names its `schema.PARAMETERS`.
    """

    def note(method: Method) -> Method:
        usual = 204 if gives is None else 200
        vars(method)["doc"] = Doc(summary, gives, statuses or (usual,), takes, reads.split())
        return method

    return note


class Shape(pydantic.BaseModel):
    """Describes a reply and builds none. Tests hold real replies to it, field for field."""

    model_config = pydantic.ConfigDict(extra="forbid", defer_build=True)


class Error(Shape):
    code: str
    detail: str


class Node(Shape):
    path: str
    name: str
    node_type: str
    content: Json
    created_by: str
    version: int


class Hit(Node):
    snippet: str = ""


class Selection(pydantic.RootModel[Json]):
    """With `select:` in the query, just those fields."""

    model_config = pydantic.ConfigDict(defer_build=True)


class NodeVersion(Shape):
    version: int
    name: str
    node_type: str
    content: Json
    author: str | None
    agent: str | None
    thread: str | None
    created_at: datetime


class VersionWithDiff(NodeVersion):
    diff: list[str]


class Given(Shape):
    subject: str | None
    role: Literal["viewer", "editor", "admin"] | None
    denied: bool


class Grant(Given):
    kind: str
    path: str


class Binned(Shape):
    id: int
    path: str
    node_type: str
    deleted_by: str | None
    deleted_at: datetime
