"""The built-in agent loop: ask the model, have its tools called, and ask again."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from harnesses.contract import Command, End, Event, Task
from harnesses.progress import Progress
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
        route, progress = Route(self._connections), Progress(task)
        try:
            while True:
                async with aclosing(route.step(task)) as events:
                    async for event in events:
                        yield event
                        progress.note(event)
                if progress.task is task:  # It called no tool.
                    yield End()
                    return
                task = progress.task
        except Failure as failure:
            yield failure.end

    async def close(self) -> None:
        await self._connections.close()
