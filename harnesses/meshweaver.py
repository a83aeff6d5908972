"""The built-in agent loop: ask the model, have its tools called, and ask again."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace

from harnesses.contract import Command, End, Event, Fault, Step, Task, Text, Turn
from harnesses.providers.connection import Connection, Failure
from harnesses.providers.current import Address, current_provider
from harnesses.providers.openai_chat import complete


class MeshWeaver:
    id = display_name = "MeshWeaver"
    supports_agent_selection = True
    requires_install = False
    commands: Sequence[Command] = ()
    efforts: Sequence[str] = ("low", "medium", "high")

    def __init__(self) -> None:
        self._connections: dict[Address, Connection] = {}

    def defect(self) -> str:
        return ""

    async def run(self, task: Task) -> AsyncGenerator[Event, None]:
        try:
            connection, model = await self._connect(task.model)
            while True:
                said: list[str] = []
                step = None
                async with aclosing(complete(connection, model, task)) as events:
                    async for event in events:
                        if isinstance(event, Text):
                            said.append(event.text)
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
        while self._connections:
            await self._connections.popitem()[1].close()

    async def _connect(self, picked: str | None) -> tuple[Connection, str]:
        provider = await current_provider()
        if provider is None:
            raise Failure(End(Fault.NO_PROVIDER))
        if provider.address not in self._connections:
            self._connections[provider.address] = Connection(provider.address)
        connection = self._connections[provider.address]
        if model := picked or provider.default_model:
            return connection, model
        # Among several, a guess could be an embedding model or the dearest one.
        models = await connection.models()
        if len(models) != 1:
            raise Failure(End(Fault.NO_MODEL, ", ".join(models[:20])))
        return connection, models[0]
