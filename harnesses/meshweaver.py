"""The built-in agent loop: ask the model, have its tools called, and ask again."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace

from harnesses.contract import Command, End, Event, Retract, Step, Task, Text, Turn
from harnesses.providers.failures import Failure
from harnesses.providers.routing import Connections, Route


class MeshWeaver:
    id = display_name = "MeshWeaver"
    supports_agent_selection = True
    requires_install = False
    commands: Sequence[Command] = ()
    efforts: Sequence[str] = ("low", "medium", "high")

    def __init__(self) -> None:
        self._connections = Connections()

    def defect(self) -> str:
        return ""

    async def run(self, task: Task) -> AsyncGenerator[Event, None]:
        route = Route(self._connections)
        try:
            while True:
                said: list[str] = []
                step = None
                async with aclosing(route.step(task)) as events:
                    async for event in events:
                        if isinstance(event, Text):
                            said.append(event.text)
                        elif isinstance(event, Retract):
                            said.clear()
                        elif isinstance(event, Step):
                            step = event
                        yield event
                if step is None:
                    yield End()
                    return
                calls = list(zip(step.calls, step.results, strict=True))
                turn = Turn("assistant", "".join(said), calls, memo=step.memo)
                task = replace(task, history=[*task.history, turn])
        except Failure as failure:
            yield failure.end

    async def close(self) -> None:
        await self._connections.close()
