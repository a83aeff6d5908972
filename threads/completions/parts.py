"""The objects within a request."""

from typing import Annotated, Any, Literal

import pydantic
from pydantic import BeforeValidator, Field

from nodes.inputs import Content, Label, Text

MAX_TOOLS = 128


class Part(pydantic.BaseModel):
    """Clients send a reply's message back whole, with nulls and fields of their own."""

    model_config = pydantic.ConfigDict(frozen=True, strict=True, defer_build=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}


class ImageUrl(Part):
    url: str


class ContentPart(Part):
    type: Literal["text", "refusal", "image_url"]
    text: Text = ""
    refusal: Text = ""
    image_url: ImageUrl | None = None


class Called(Part):
    name: Text
    arguments: Text = ""


class ToolCall(Part):
    id: Text
    function: Called


def _as_parts(content: object) -> object:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class Message(Part):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[list[ContentPart], Field(fail_fast=True), BeforeValidator(_as_parts)] = []
    tool_calls: Annotated[list[ToolCall], Field(fail_fast=True)] = []
    tool_call_id: Text = ""

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (part.text or part.refusal for part in self.content)))


class Function(Part):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,128}$")]
    description: Text = ""
    parameters: Content = {}
    strict: bool = False


class Tool(Part):
    type: Literal["function"]
    function: Function


class StreamOptions(Part):
    include_usage: bool = False


class Schema(Part):
    name: Label
    description: Text | None = None
    schema_: Content | None = Field(None, alias="schema")
    strict: bool | None = None


class Format(Part):
    type: Literal["json_object", "json_schema"]
    json_schema: Schema | None = None


class Allowed(Part):
    mode: Literal["none", "auto", "required"]
    tools: Annotated[list[Tool], Field(max_length=MAX_TOOLS)] | None = None  # None stands for all.


class ToolChoice(Part):
    type: Literal["function", "allowed_tools"]
    function: Function | None = None
    allowed_tools: Allowed | None = None
