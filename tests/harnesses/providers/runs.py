"""Running the MeshWeaver harness in the test process, as the engine would."""

import asyncio
from dataclasses import dataclass, field

from harnesses.contract import (
    End,
    Image,
    Notice,
    Reasoning,
    Retract,
    Step,
    Task,
    Text,
    Tool,
    ToolResult,
    Turn,
    Usage,
)
from harnesses.meshweaver import MeshWeaver
from harnesses.models import Provider
from nodes.live import runtime

SEARCH = Tool("search", "Finds.", {"type": "object", "properties": {"query": {"type": "string"}}})
FOUND = ToolResult(True, "Found.")
PICTURE = Image("image/png", "iVBORw0KGgo=")


def connect(server, api, name=None, **fields):
    url = server.anthropic_url if api == "anthropic" else server.url
    defaults = {"base_url": url, "default_model": server.models[0], "key": "sk-of-the-site"}
    server.row = Provider.objects.create(name=name or api, api=api, **defaults | fields)
    return server


@dataclass
class Run:
    events: list = field(default_factory=list)
    text: str = ""
    reasoning: str = ""
    turns: list = field(default_factory=list)  # Its steps, as a later history holds them.

    @property
    def end(self):
        return self.events[-1]

    @property
    def notices(self):
        return [str(event.sentence) for event in self.events if isinstance(event, Notice)]

    def count(self, name):
        return sum(getattr(e, name) or 0 for e in self.events if isinstance(e, Usage))


def ask(*history, result=FOUND, tools=(SEARCH,), user_id=0, **picks):
    """A text in `history` is a user's turn. Every call gets `result`."""
    turns = [Turn("user", turn) if isinstance(turn, str) else turn for turn in history]
    task = Task(user_id, "Be brief.", turns, tools, **picks)
    return asyncio.run_coroutine_threadsafe(_follow(task, result), runtime.loop()).result(60)


async def _follow(task, result):
    harness, run, kept = MeshWeaver(), Run(), ("", "")
    retracted = False
    async for event in harness.run(task):
        run.events.append(event)
        if retracted and (isinstance(event, Text | Reasoning | Step) or event == End()):
            (run.text, run.reasoning), retracted = kept, False
        match event:
            case Text():
                run.text += event.text
            case Reasoning():
                run.reasoning += event.text
            case Retract():
                retracted = True
            case Step():
                event.results.extend([result] * len(event.calls))
                calls = [(call, result) for call in event.calls]
                said = run.text.removeprefix(kept[0])
                run.turns.append(Turn("assistant", said, calls, memo=event.memo))
                kept = run.text, run.reasoning
    await harness.close()
    assert isinstance(run.end, End)
    return run


def last_body(server):
    return server.received[-1]["body"]
