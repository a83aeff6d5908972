"""What every harness takes and yields. A harness knows nothing of threads or storage."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, Protocol, TypeAlias

from nodes.patches import Json


@dataclass(frozen=True, slots=True)
class Text:
    text: str


@dataclass(frozen=True, slots=True)
class Reasoning:
    text: str


@dataclass(frozen=True, slots=True)
class ToolCall:
    """All calls of one step are yielded before the first of their results."""

    id: str
    name: str
    arguments: str  # JSON as the model wrote it, which may be broken.


@dataclass(frozen=True, slots=True)
class ToolResult:
    call_id: str
    succeeded: bool
    text: str


@dataclass(frozen=True, slots=True)
class Usage:
    """The model that is answering, and tokens to add to the run's count, if it reported any."""

    model: str
    input_tokens: int | None = None
    output_tokens: int | None = None


class Fault(StrEnum):
    """Why a run ended before the model had finished."""

    NO_PROVIDER = "no_provider"
    NO_MODEL = "no_model"
    BAD_KEY = "bad_key"
    NO_CREDIT = "no_credit"
    MODEL_MISSING = "model_missing"
    RATE_LIMIT = "rate_limit"
    DAILY_LIMIT = "daily_limit"
    CONTEXT_TOO_LONG = "context_too_long"
    REJECTED = "rejected"
    UNREACHABLE = "unreachable"
    UNAVAILABLE = "unavailable"
    EMPTY_STREAM = "empty_stream"
    CUT_STREAM = "cut_stream"
    STREAM_ERROR = "stream_error"
    TOKEN_LIMIT = "token_limit"
    FILTERED = "filtered"
    UNFINISHED = "unfinished"
    STEP_LIMIT = "step_limit"


@dataclass(frozen=True, slots=True)
class End:
    """The last event. A run that stops without one was cut."""

    fault: Fault | None = None
    detail: str = ""  # The provider's own words, free of the key.
    retry_after: float | None = None  # Seconds until a limit lifts, where the provider says.


Event: TypeAlias = Text | Reasoning | ToolCall | ToolResult | Usage | End


@dataclass(frozen=True, slots=True)
class Turn:
    """A user's message, or one step of an answer with its calls and their results."""

    role: Literal["user", "assistant"]
    text: str
    calls: Sequence[tuple[ToolCall, ToolResult]] = ()


class ToolFailure(Exception):
    """Raised by a tool. Its text goes back to the model."""


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: Json  # A JSON schema.
    run: Callable[[Json], Awaitable[str]]


@dataclass(frozen=True, slots=True)
class Task:
    instructions: str
    history: Sequence[Turn]
    tools: Sequence[Tool] = ()
    model: str | None = None


class Harness(Protocol):
    id: str

    def run(self, task: Task) -> AsyncGenerator[Event, None]:
        """Yield events up to an `End`. Closing the generator must release the model at once."""
        ...

    async def close(self) -> None:
        """Release what outlives a run, when the process stops."""
