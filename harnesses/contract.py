"""What every harness takes and yields. A harness knows nothing of threads or storage."""

from collections.abc import AsyncGenerator, Collection, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import Literal, NamedTuple, Protocol, TypeAlias

from django_stubs_ext import StrOrPromise

from nodes.patches import Json


class Image(NamedTuple):
    media_type: str  # PNG or JPEG, at a size that providers take.
    base64: str


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: Json  # A JSON schema.
    strict: bool = False  # Asks the provider to hold the arguments to it.


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, which may be broken.


@dataclass(frozen=True, slots=True)
class ToolResult:
    succeeded: bool
    text: str
    images: Sequence[Image] = ()


@dataclass(frozen=True, slots=True)
class Text:
    text: str


@dataclass(frozen=True, slots=True)
class Reasoning:
    text: str


@dataclass(frozen=True, slots=True)
class Working:
    """The model is alive and has nothing to show, as while it writes a call's arguments."""


@dataclass(frozen=True, slots=True)
class Retract:
    """Takes back the text and reasoning since the last `Step`, ahead of another try.

    They stay if the run fails with nothing in their place.
    """


@dataclass(frozen=True, slots=True)
class Notice:
    """What the user should know of how the answer came about. It is no part of the answer."""

    sentence: StrOrPromise  # Lazy, to be put into the thread's language.


@dataclass(frozen=True, slots=True)
class Step:
    """The model has stopped to call tools.

    Whoever runs the harness fills in `results`, in the order of `calls`, before taking the next
    event. Or they close the run, and later begin one whose history ends with this step.
    """

    calls: Sequence[ToolCall]
    memo: Json | None = None  # What the provider needs back with this step, such as a signature.
    results: list[ToolResult] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Usage:
    """The model that is answering, and tokens to add to the run's count, if it reported any."""

    model: str
    input_tokens: int | None = None  # Cached ones included.
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None


class Prices(NamedTuple):
    """For a million tokens."""

    input: Decimal = Decimal()
    output: Decimal = Decimal()
    cache_read: Decimal = Decimal()
    cache_write: Decimal = Decimal()


@dataclass(frozen=True, slots=True)
class Tariff:
    """Under which name the requests from here on are booked, and what they cost the site.

    Without one they are booked under the harness and the model that it reports, at no cost.
    """

    provider: str
    model: str
    prices: Prices = field(default_factory=Prices)


class Fault(StrEnum):
    """Why a run ended before the model had finished."""

    NO_PROVIDER = "no_provider"
    NO_MODEL = "no_model"
    NO_LOGIN = "no_login"
    BAD_LOGIN = "bad_login"
    BAD_KEY = "bad_key"
    NO_OWN_KEY = "no_own_key"
    BAD_OWN_KEY = "bad_own_key"
    NO_CREDIT = "no_credit"
    MODEL_MISSING = "model_missing"
    MODEL_BARRED = "model_barred"
    BUDGET = "budget"
    RATE_LIMIT = "rate_limit"
    DAILY_LIMIT = "daily_limit"
    CONTEXT_TOO_LONG = "context_too_long"
    REJECTED = "rejected"
    # The model cannot take a setting that the task insists on.
    NO_TEMPERATURE = "no_temperature"
    NO_MAX_TOKENS = "no_max_tokens"
    NO_EFFORT = "no_effort"
    NO_TOOLS = "no_tools"
    NO_EXTRA = "no_extra"  # The detail begins with its name.
    REDIRECTED = "redirected"
    UNREACHABLE = "unreachable"
    UNAVAILABLE = "unavailable"
    EMPTY_STREAM = "empty_stream"
    CUT_STREAM = "cut_stream"
    STREAM_ERROR = "stream_error"
    TOKEN_LIMIT = "token_limit"
    FILTERED = "filtered"
    UNFINISHED = "unfinished"
    STEP_LIMIT = "step_limit"
    RUNTIME_DIED = "runtime_died"


@dataclass(frozen=True, slots=True)
class End:
    """The last event. A run that stops without one was cut."""

    fault: Fault | None = None
    detail: str = ""  # The provider's own words, free of the key.
    retry_after: float | None = None  # Seconds until a limit lifts, where the provider says.


Event: TypeAlias = Text | Reasoning | Working | Retract | Notice | Step | Usage | Tariff | End


@dataclass(frozen=True, slots=True)
class Turn:
    """A user's message, or one step of an answer with its calls and their results."""

    role: Literal["user", "assistant"]
    text: str
    calls: Sequence[tuple[ToolCall, ToolResult]] = ()
    images: Sequence[Image] = ()
    memo: Json | None = None  # As its `Step` had it, which may have been another provider's.


@dataclass(frozen=True, slots=True)
class Task:
    user_id: int  # Whose keys and runtime home to use.
    instructions: str
    history: Sequence[Turn]  # It ends with a user's message, or with a step and its results.
    tools: Sequence[Tool] = ()
    model: str | None = None
    effort: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    # A program's further settings, as OpenAI's chat API spells them. None is ever left out.
    extras: Json = field(default_factory=dict)
    insists: Collection[Fault] = ()  # End in one of these rather than leave its setting out.
    is_aside: bool = False  # Nobody waits for it, as for a title.


class Command(NamedTuple):
    """A slash command of one harness. It opens a page, or posts to it."""

    name: str  # Without the slash.
    description: StrOrPromise
    url_name: str  # Of a route that takes the harness's id.
    method: Literal["GET", "POST"] = "GET"


class Harness(Protocol):
    id: str  # One word, since it names the node `Harness/{id}`.
    display_name: str
    supports_agent_selection: bool  # If not, the pickers for agent and model are hidden.
    requires_install: bool  # Whether a user needs the node `{user}/Harness/{id}` first.
    commands: Sequence[Command]
    efforts: Sequence[str]  # What `Task.effort` may be.

    def defect(self) -> str:
        """Why it cannot run on this server, as a sentence, or else "". Quick: every round asks."""
        ...

    def run(self, task: Task) -> AsyncGenerator[Event, None]:
        """Yield events up to an `End`. Closing the generator must release the model at once."""
        ...

    async def close(self) -> None:
        """Release what outlives a run, when the process stops."""
