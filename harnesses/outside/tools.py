"""Which outside tools an agent has."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass

from harnesses.contract import Tool, ToolResult
from nodes.patches import Json


@dataclass(frozen=True)
class OutsideTool:
    spec: Tool
    # Runs on the event loop. A failure is a result too, with a sentence that the model can act on.
    run: Callable[[Json], Awaitable[ToolResult]]
    destination: str  # What the request for approval names.


def offered(agent_path: str, wanted: Collection[str]) -> list[OutsideTool]:
    return []
