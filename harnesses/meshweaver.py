"""The built-in agent loop: ask the model, run the tools it calls, and ask again."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace

from harnesses.contract import (
    End,
    Event,
    Fault,
    Task,
    Text,
    Tool,
    ToolCall,
    ToolFailure,
    ToolResult,
    Turn,
)
from harnesses.providers.connection import Connection, Failure
from harnesses.providers.current import Address, current_provider
from harnesses.providers.openai_chat import complete
from nodes.errors import BadInput
from nodes.inputs import parse_object

MAX_STEPS = 100


class MeshWeaver:
    id = "MeshWeaver"

    def __init__(self) -> None:
        self._connections: dict[Address, Connection] = {}

    async def run(self, task: Task) -> AsyncGenerator[Event, None]:
        try:
            connection, model = await self._connect(task.model)
            for _ in range(MAX_STEPS):
                said: list[str] = []
                calls: list[ToolCall] = []
                async with aclosing(complete(connection, model, task)) as events:
                    async for event in events:
                        if isinstance(event, Text):
                            said.append(event.text)
                        elif isinstance(event, ToolCall):
                            calls.append(event)
                        yield event
                if not calls:
                    yield End()
                    return
                results = await asyncio.gather(*(_call(call, task.tools) for call in calls))
                for result in results:
                    yield result
                step = Turn("assistant", "".join(said), list(zip(calls, results, strict=True)))
                task = replace(task, history=[*task.history, step])
            yield End(Fault.STEP_LIMIT)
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


async def _call(call: ToolCall, tools: Sequence[Tool]) -> ToolResult:
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool is None:
        return ToolResult(call.id, False, f"Error: there is no tool named {call.name!r}.")
    try:
        return ToolResult(call.id, True, await tool.run(parse_object(call.arguments or "{}")))
    except (BadInput, ToolFailure) as failure:
        return ToolResult(call.id, False, f"Error: {failure}")
