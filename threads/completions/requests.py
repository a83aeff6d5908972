"""What an OpenAI client sends. What cannot be honoured is refused by name."""

from typing import Annotated, Literal, Self

import pydantic
from django.utils.translation import gettext as _
from pydantic import BeforeValidator, Field

from nodes.errors import BadInput
from nodes.inputs import Label
from nodes.patches import Json
from threads.completions.parts import (
    MAX_TOOLS,
    Format,
    Function,
    Message,
    Part,
    StreamOptions,
    Tool,
    ToolChoice,
)

MAX_MESSAGES, MAX_STOPS = 10_000, 16

# Each with the values that ask for nothing, which many clients always send.
_DEFAULTS: dict[str, list[object]] = {
    "top_p": [1],
    "frequency_penalty": [0],
    "presence_penalty": [0],
    "logit_bias": [{}],
    "stop": [[], ""],
    "response_format": [{"type": "text"}],
    "verbosity": ["medium"],
    # These are taken at no other value.
    "n": [1],
    "logprobs": [False],
    "top_logprobs": [0],
    "functions": [[]],
    "modalities": [["text"]],
    "service_tier": ["auto", "default"],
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


def _as_choice(given: object) -> object:
    if isinstance(given, str):
        return {"type": "allowed_tools", "allowed_tools": {"mode": given}}
    return given


def _as_list(given: object) -> object:
    return [given] if isinstance(given, str) else given


Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Tokens = Annotated[int, Field(ge=1, le=2**31)]
Penalty = Annotated[float, Field(ge=-2, le=2)]
Bias = Annotated[dict[Label, Annotated[int | float, Field(ge=-100, le=100)]], Field(fail_fast=True)]


class Extras(Part):
    """The settings that only a program has, and that go to the provider as they are."""

    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    frequency_penalty: Penalty | None = None
    presence_penalty: Penalty | None = None
    logit_bias: Bias | None = None
    seed: Annotated[int, Field(ge=-(2**63), lt=2**63)] | None = None
    stop: Annotated[list[Label], Field(max_length=MAX_STOPS), BeforeValidator(_as_list)] = []
    response_format: Format | None = None
    verbosity: Literal["low", "high"] | None = None


class Completion(Extras):
    model: Label
    messages: Annotated[list[Message], Field(fail_fast=True, min_length=1, max_length=MAX_MESSAGES)]
    stream: bool = False
    stream_options: StreamOptions | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    max_tokens: Tokens | None = None
    max_completion_tokens: Tokens | None = None
    reasoning_effort: Effort | None = None
    tools: Annotated[list[Tool], Field(max_length=MAX_TOOLS)] = []
    tool_choice: Annotated[ToolChoice | None, BeforeValidator(_as_choice)] = None
    parallel_tool_calls: bool = True

    @classmethod
    def parse(cls, body: Json) -> Self:
        asked = {k: v for k, v in body.items() if v is not None and v not in _DEFAULTS.get(k, ())}
        for name in asked:
            if name not in cls.model_fields and name not in _BOOKKEEPING:
                raise Unsupported(name)
        try:
            request = cls.model_validate(asked)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            where = first["loc"][:1] if first["loc"][0] == "tool_choice" else first["loc"]
            param = ".".join(map(str, where))
            raise BadParameter(param, f"{param}: {first['msg']}.") from None
        request._check()
        return request

    @property
    def offered(self) -> list[Function]:
        """To name one is to require a call and offer no other. More servers take that."""
        mode, names = self._choice
        functions = (tool.function for tool in self.tools if mode != "none")
        return [each for each in functions if names is None or each.name in names]

    @property
    def must_call(self) -> bool:
        return self._choice[0] == "required"

    @property
    def calls_one(self) -> bool:
        return not self.parallel_tool_calls or bool(self.tool_choice and self.tool_choice.function)

    @property
    def extras(self) -> Json:
        names = set(Extras.model_fields)
        given = self.model_dump(include=names, by_alias=True, exclude_defaults=True)
        return given | ({"tool_choice": "required"} if self.must_call else {})

    @property
    def _choice(self) -> tuple[str, set[str] | None]:
        choice = self.tool_choice
        if choice and choice.function:
            return "required", {choice.function.name}
        if choice and (allowed := choice.allowed_tools):
            listed = allowed.tools
            return allowed.mode, None if listed is None else {t.function.name for t in listed}
        return "auto", None

    def _check(self) -> None:
        choice, names = self.tool_choice, self._choice[1] or set()
        if (
            (choice and not getattr(choice, choice.type))
            or names - {tool.function.name for tool in self.tools}
            or (self.must_call and not self.offered)
        ):
            raise BadParameter("tool_choice", _("“tool_choice” must choose among “tools”."))
        wanted = self.response_format
        if wanted and (wanted.type == "json_schema") != bool(wanted.json_schema):
            sentence = _("“json_schema” must be given with that type, and with no other.")
            raise BadParameter("response_format.json_schema", sentence)
