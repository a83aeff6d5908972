"""One run of Copilot's runtime."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

import copilot
from copilot.rpc import HandlePendingToolCallRequest, SendMessagesRequest
from copilot.session_events import ExternalToolRequestedData, SessionIdleData
from django.conf import settings

from harnesses.contract import Event, Step, Task, ToolResult
from harnesses.runtimes.base import LONGEST_RETRY_SECONDS
from harnesses.runtimes.copilot import Copilot, history
from harnesses.runtimes.copilot.stream import Reader
from harnesses.runtimes.home import LAUNCHER, Home

LATE_SECONDS = 0.5


async def converse(task: Task, key: str, home: Home) -> AsyncGenerator[Event, None]:
    session_id = await asyncio.to_thread(history.write_session, home, task.history)
    client = copilot.CopilotClient(
        connection=copilot.RuntimeConnection.for_stdio(path=str(LAUNCHER)),
        env={},
        working_directory=str(home.path),
        base_directory=str(home.path / ".copilot"),
        github_token=None if settings.MESH_COPILOT_URL else key,
        use_logged_in_user=False,
        log_level="none",
        mode="empty",  # No telemetry, skills, memory or files of a project.
    )
    reports: asyncio.Queue[copilot.SessionEvent] = asyncio.Queue()
    reader = Reader()
    results: dict[str, ToolResult] = {}
    try:
        await client.start()
        session = await client.resume_session(
            session_id, on_event=reports.put_nowait, **_options(task, key)
        )
        await session.rpc.send_messages(SendMessagesRequest([]))  # One turn over the history.
        while True:
            if (report := await _next(reports, client)) is None and reader.refusal:
                yield reader.refusal  # It is sitting out a Retry-After, and does not say how long.
            if isinstance(report, ExternalToolRequestedData):
                answer = _answer(report.request_id, results[report.tool_call_id])
                await session.rpc.tools.handle_pending_tool_call(answer)
            if isinstance(report, SessionIdleData):
                for event in await _overtaken(reports, reader):
                    yield event
            for event in reader.take(report):
                yield event
                if isinstance(event, Step):
                    results = {c.id: r for c, r in zip(event.calls, event.results, strict=True)}
    finally:
        home.cut()
        with suppress(ExceptionGroup):  # Its goodbyes find nobody.
            await client.stop()


async def _next(
    reports: asyncio.Queue[copilot.SessionEvent], client: copilot.CopilotClient
) -> object:
    """The next report, or None after a long silence."""
    if not reports.empty():
        return reports.get_nowait().data
    for _ in range(LONGEST_RETRY_SECONDS):
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                return (await reports.get()).data
        await client.ping()  # Raises if the runtime has died, which no report would tell.
    return None


async def _overtaken(reports: asyncio.Queue[copilot.SessionEvent], reader: Reader) -> list[Event]:
    """The end can come before the report that names the model."""
    events: list[Event] = []
    with suppress(TimeoutError):
        while not reader.served:
            events += reader.take((await asyncio.wait_for(reports.get(), LATE_SECONDS)).data)
    return events


def _options(task: Task, key: str) -> dict[str, Any]:
    # With no handler, a tool's calls are left to `converse`.
    own: dict[str, Any] = {
        "overrides_built_in_tool": True,
        "skip_permission": True,
        "defer": "never",
    }
    options: dict[str, Any] = {
        "model": settings.MESH_COPILOT_MODEL or None,
        "reasoning_effort": task.effort if task.effort in Copilot.efforts else None,
        "system_message": {"mode": "replace", "content": task.instructions},
        "streaming": True,
        "available_tools": ["custom:*"],
        "tools": [
            copilot.Tool(t.name, t.description, None, t.parameters, **own) for t in task.tools
        ],
        "infinite_sessions": {"enabled": False},
        "large_output": {"enabled": False},  # It would put a long result in a file.
    }
    if url := settings.MESH_COPILOT_URL:
        options["provider"] = {"type": "openai", "base_url": url, "api_key": key}
        # It would leave out images and effort for a model that it does not know.
        supports = copilot.ModelSupportsOverride(vision=True, reasoning_effort=True)
        options["model_capabilities"] = copilot.ModelCapabilitiesOverride(supports=supports)
    return options


def _answer(request_id: str, result: ToolResult) -> HandlePendingToolCallRequest:
    outcome = {
        "resultType": "success" if result.succeeded else "failure",
        "textResultForLlm": result.text,
        "binaryResultsForLlm": history.binaries(result.images),
    }
    return HandlePendingToolCallRequest.from_dict({"requestId": request_id, "result": outcome})
