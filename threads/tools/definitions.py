"""What a tool is, and what one use of it leaves behind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from inspect import cleandoc
from typing import Any, Self, TypeVar, get_type_hints

from harnesses.contract import Image, Tool, ToolResult
from nodes.access import User
from nodes.errors import BadInput, Refusal
from nodes.inputs import Input, parse_object
from nodes.models import MeshNode
from nodes.patches import Json


class Kind(Enum):
    READS = auto()
    WRITES = auto()
    STEERS = auto()  # Changes how the round goes on, and so runs after the step's other calls.


class Arguments(Input):
    """Lenient about types, since models often quote a number."""

    model_config = Input.model_config | {"strict": False}


@dataclass
class Use:
    """A tool acts as `user`, and notes here what it read and did."""

    user: User
    seen: dict[int, int] = field(default_factory=dict)  # By node, the version that the model knows.
    read: set[int] = field(default_factory=set)  # The nodes that the result tells of.
    written: set[str] = field(default_factory=set)  # The paths that it put content at.
    changes: list[Json] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    question: str = ""  # Why it must not take effect until the user approves.

    def changed(self, operation: str, node: MeshNode, before: int | None, **more: object) -> None:
        if node.version != before:
            versions = {"version_before": before, "version_after": node.version}
            self.changes.append({"id": node.pk, "path": node.path, "operation": operation})
            self.changes[-1] |= versions | more


@dataclass(frozen=True)
class Definition:
    spec: Tool
    kind: Kind
    arguments: type[Arguments]
    function: Callable[[Any, Any], str]

    @classmethod
    def of(cls, function: Callable[[Any, Any], str], kind: Kind) -> Self:
        """From a function of `(use, given)`. The model reads its name and docstring."""
        arguments = get_type_hints(function)["given"]
        description = " ".join(cleandoc(function.__doc__ or "").split())
        spec = Tool(function.__name__, description, _schema(arguments))
        return cls(spec, kind, arguments, function)

    def run(self, use: Use, arguments: str) -> ToolResult:
        try:
            text = self.function(use, self._parse(arguments))
        except Refusal as refusal:
            return failure(refusal)
        return ToolResult(True, text, use.images)

    def _parse(self, arguments: str) -> Arguments:
        try:
            # Models fill in optional arguments with null.
            given = {k: v for k, v in parse_object(arguments or "{}").items() if v is not None}
            return self.arguments.parse(given)
        except BadInput as error:
            takes = ", ".join(self.arguments.model_fields) or "no arguments"
            raise BadInput(f"{error} `{self.spec.name}` takes {takes}.") from None


Function = TypeVar("Function", bound=Callable[[Any, Any], str])
DEFINITIONS: dict[str, Definition] = {}


def tool(kind: Kind) -> Callable[[Function], Function]:
    """Defines a tool that agents can be given."""

    def define(function: Function) -> Function:
        DEFINITIONS[function.__name__] = Definition.of(function, kind)
        return function

    return define


def failure(why: object) -> ToolResult:
    return ToolResult(False, f"Error: {why}")


def _schema(arguments: type[Arguments]) -> Json:
    """Only what a model needs, since every request carries it."""
    whole = arguments.model_json_schema()
    kept: Sequence[str] = ("type", "description")
    properties = {
        name: {key: value for key, value in about.items() if key in kept}
        for name, about in whole["properties"].items()
    }
    return {"type": "object", "properties": properties, "required": whole.get("required", [])}
