"""One run of Claude Code."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from typing import Any, cast

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, EffortLevel
from mcp import types as mcp
from mcp.server import Server

from harnesses.contract import Event, Step, Task, ToolResult
from harnesses.providers.wires.anthropic_messages import is_error
from harnesses.runtimes.claude_code import ClaudeCode, history
from harnesses.runtimes.claude_code.stream import Reader
from harnesses.runtimes.home import LAUNCHER, Home
from nodes.patches import Json

SERVER = "workspace"
WHOLE_RESULTS = {"anthropic/maxResultSizeChars": 500_000}  # The most that the runtime allows.


async def converse(task: Task, key: str, home: Home) -> AsyncGenerator[Event, None]:
    results: dict[str, asyncio.Future[ToolResult]] = defaultdict(asyncio.Future)
    options, messages = await asyncio.to_thread(_prepare, task, home)
    options.mcp_servers = {
        SERVER: {"type": "sdk", "name": SERVER, "instance": _tools(task, results)}
    }
    client, reader = ClaudeSDKClient(options), Reader()
    try:
        await client.connect()
        await _replay(client, messages)
        async for message in client.receive_messages():
            for event in reader.take(message):
                yield event
                if isinstance(event, Step):
                    for call, result in zip(event.calls, event.results, strict=True):
                        results[call.id].set_result(result)
    finally:
        home.cut()
        await client.disconnect()


def _prepare(task: Task, home: Home) -> tuple[ClaudeAgentOptions, list[Json]]:
    earlier, latest = history.split(task)
    transcript, instructions = home.path / "history.jsonl", home.path / "instructions"
    transcript.write_text(history.transcript(earlier))
    instructions.write_text(task.instructions, "utf-8")  # Anyone can read a command line.
    options = ClaudeAgentOptions(
        cli_path=LAUNCHER,
        cwd=home.path,
        system_prompt={"type": "file", "path": str(instructions)},
        resume=str(transcript) if earlier else None,
        effort=cast(EffortLevel, task.effort) if task.effort in ClaudeCode.efforts else None,
        include_partial_messages=True,
        max_buffer_size=2**27,  # It echoes results, images included.
        client_app="meshthreads",
        stderr=lambda line: None,  # It can quote the thread.
        # Only the task's tools, no file of a project, and no meaning for `@path` or `/command`.
        tools=[],
        allowed_tools=[f"mcp__{SERVER}"],
        strict_mcp_config=True,
        setting_sources=[],
        verbatim_prompts=True,
        extra_args={
            **dict.fromkeys(["bare", "disable-slash-commands", "no-session-persistence"]),
            "thinking-display": "summarized",
        },
    )
    return options, latest


async def _replay(client: ClaudeSDKClient, messages: list[Json]) -> None:
    """Add the messages to the session. Only the last one makes it ask the model."""

    async def one(entry: Json) -> AsyncIterator[Json]:
        yield entry

    for message in messages:
        last = message is messages[-1]
        await client.query(one({"type": message["role"], "message": message, "shouldQuery": last}))
        if message["role"] == "user" and not last:  # It is queued, and the next would overtake it.
            async for _ in client.receive_response():
                pass


def _tools(task: Task, results: Mapping[str, asyncio.Future[ToolResult]]) -> Server:
    """Calls nothing itself. The SDK's own server would check arguments, and hide a call's id."""

    async def listing(context: Any, params: Any) -> mcp.ListToolsResult:
        tools = [
            mcp.Tool(
                name=t.name,
                description=t.description,
                input_schema=t.parameters,
                _meta=WHOLE_RESULTS,
            )
            for t in task.tools
        ]
        return mcp.ListToolsResult(tools=tools)

    async def call(context: Any, params: Any) -> mcp.CallToolResult:
        result = await asyncio.shield(results[params.meta["claudecode/toolUseId"]])
        images = [mcp.ImageContent(data=i.base64, mime_type=i.media_type) for i in result.images]
        content: list[mcp.ContentBlock] = [mcp.TextContent(text=result.text), *images]
        return mcp.CallToolResult(content=content, is_error=is_error(result))

    return Server(SERVER, on_list_tools=listing, on_call_tool=call)
