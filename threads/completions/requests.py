"""What an OpenAI client sends. What cannot be honoured is refused by name."""

from typing import Annotated, Any, Literal, Self

import pydantic
from django.utils.translation import gettext as _
from pydantic import BeforeValidator, Field

from nodes.errors import BadInput
from nodes.inputs import Content, Label, Text
from nodes.patches import Json

MAX_MESSAGES, MAX_TOOLS = 10_000, 128

# Each with the values that ask for nothing, which many clients always send.
_DEFAULTS: dict[str, list[object]] = {
    "n": [1],
    "top_p": [1],
    "frequency_penalty": [0],
    "presence_penalty": [0],
    "logprobs": [False],
    "top_logprobs": [0],
    "logit_bias": [{}],
    "stop": [[], ""],
    "functions": [[]],
    "response_format": [{"type": "text"}],
    "modalities": [["text"]],
    "service_tier": ["auto", "default"],
    "verbosity": ["medium"],
    "tool_choice": ["auto", "none"],
}
# These are about OpenAI's own books and caches, and change no answer.
_BOOKKEEPING = {
    *("user", "safety_identifier", "metadata", "store"),
    *("prompt_cache_key", "prompt_cache_retention", "prompt_cache_options"),
}


class BadParameter(BadInput):
    code = "invalid_value"

    def __init__(self, param: str, sentence: str) -> None:
        super().__init__(sentence)
        self.param = param


class Unsupported(BadParameter):
    code = "unsupported_parameter"

    def __init__(self, param: str) -> None:
        sentence = _("“%(name)s” cannot be honoured here with that value. Leave it out.")
        super().__init__(param[:100], sentence % {"name": param[:100]})


class _Part(pydantic.BaseModel):
    """Clients send a reply's message back whole, with nulls and fields of their own."""

    model_config = pydantic.ConfigDict(frozen=True, strict=True, defer_build=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}


class ImageUrl(_Part):
    url: str


class ContentPart(_Part):
    type: Literal["text", "refusal", "image_url"]
    text: Text = ""
    refusal: Text = ""
    image_url: ImageUrl | None = None


class Called(_Part):
    name: Text
    arguments: Text = ""


class ToolCall(_Part):
    id: Text
    function: Called


def _as_parts(content: object) -> object:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class Message(_Part):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[list[ContentPart], BeforeValidator(_as_parts)] = []
    tool_calls: list[ToolCall] = []
    tool_call_id: Text = ""

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (part.text or part.refusal for part in self.content)))


class Function(_Part):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,128}$")]
    description: Text = ""
    parameters: Content = {}
    strict: bool = False


class Tool(_Part):
    type: Literal["function"]
    function: Function


class StreamOptions(_Part):
    include_usage: bool = False


Tokens = Annotated[int, Field(ge=1, le=2**31)]


class Completion(_Part):
    model: Label
    messages: Annotated[list[Message], Field(min_length=1, max_length=MAX_MESSAGES)]
    stream: bool = False
    stream_options: StreamOptions | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    max_tokens: Tokens | None = None
    max_completion_tokens: Tokens | None = None
    reasoning_effort: Literal["low", "medium", "high"] | None = None
    tools: Annotated[list[Tool], Field(max_length=MAX_TOOLS)] = []
    tool_choice: str = "auto"
    parallel_tool_calls: bool = True

    @classmethod
    def parse(cls, body: Json) -> Self:
        for name, value in body.items():
            known = name in cls.model_fields or name in _BOOKKEEPING
            if value is not None and not (value in _DEFAULTS[name] if name in _DEFAULTS else known):
                raise Unsupported(name)
        try:
            return cls.model_validate(body)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
        param = ".".join(map(str, first["loc"]))
        raise BadParameter(param, f"{param}: {first['msg']}.")
