"""A round that runs on a program's terms: its history, instructions, settings and tools."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from pydantic import TypeAdapter

from harnesses.contract import Fault, Task, Tool, ToolResult, Turn
from nodes.patches import Json
from threads.changes.witnesses import turns
from threads.models import Cell, StoredTerms, Thread

HANDED_BACK = "handed_back"  # The `fault` of an answer that ended in calls of the program's tools.


@dataclass(frozen=True)
class Terms:
    history: Sequence[Turn]  # The model gets it in place of the message that carries it.
    instructions: str = ""  # They follow the agent's.
    tools: Sequence[Tool] = ()  # The program runs these itself.
    temperature: float | None = None
    max_tokens: int | None = None
    sources: Sequence[int] = ()  # The nodes that the history tells of.
    extras: Json = field(default_factory=dict)  # As a task has them.

    def imposed_on(self, task: Task, answer: Cell) -> Task:
        # A program must hear of a setting that does not hold. The agent can do without tools.
        insists = [Fault.NO_TEMPERATURE, Fault.NO_MAX_TOKENS, Fault.NO_EFFORT]
        return replace(
            task,
            history=[*self.history, *turns(answer)],
            # A call of the agent's own would not be the one that the program demands.
            tools=self.tools if "tool_choice" in self.extras else task.tools,
            extras=self.extras,
            insists=insists + [Fault.NO_TOOLS] * bool(self.tools),
        )


def store(message: Cell, terms: Terms, digest: str) -> None:
    fields = _adapter().dump_python(terms, mode="json")
    StoredTerms.objects.create(cell=message, fields=fields, digest=digest)


def of_round(thread: Thread) -> Terms | None:
    """They hold for one round. Whatever is asked later has only the thread's own messages."""
    if thread.unlisted:
        for stored in StoredTerms.objects.filter(cell__in=thread.inputs):
            return _adapter().validate_python(stored.fields)
    return None


def resumed(answer: Cell, results: Mapping[str, ToolResult]) -> list[Turn]:
    """An answer that was handed back, with the program's `results` by call id. It includes the
    agent's own calls, which the program never saw, and which the model would make again."""
    return [
        replace(turn, calls=[(call, results.get(call.id, own)) for call, own in turn.calls])
        for turn in turns(answer)
    ]


@cache
def _adapter() -> TypeAdapter[Terms]:
    return TypeAdapter(Terms)
