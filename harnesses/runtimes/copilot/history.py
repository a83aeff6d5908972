"""A history as the log of a Copilot session, from which the runtime resumes it."""

import json
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from harnesses.contract import Image, ToolResult, Turn
from harnesses.runtimes.home import Home
from nodes.patches import Json


def write_session(home: Home, history: Sequence[Turn]) -> str:
    """Returns the session's id."""
    session, now = str(uuid.uuid4()), datetime.now(UTC).isoformat()
    start = {"sessionId": session, "startTime": now, "version": 1}
    start |= {"producer": "meshthreads", "copilotVersion": "1"}
    folder = home.path / ".copilot" / "session-state" / session
    folder.mkdir(parents=True)
    with (folder / "events.jsonl").open("w") as log:
        parent = None
        for kind, data in [("session.start", start), *_events(history)]:
            event = {"type": kind, "id": str(uuid.uuid4()), "parentId": parent, "timestamp": now}
            print(json.dumps({**event, "data": data}), file=log)
            parent = event["id"]
    return session


def binaries(images: Sequence[Image], kind: str = "image") -> list[Json]:
    return [{"type": kind, "data": i.base64, "mimeType": i.media_type} for i in images]


def _events(history: Sequence[Turn]) -> Iterator[tuple[str, Json]]:
    for turn in history:
        if turn.role == "user":
            attachments = binaries(turn.images, "blob")
            yield "user.message", {"content": turn.text, "attachments": attachments}
            continue
        requests = [
            {"toolCallId": call.id, "name": call.name, "arguments": json.loads(call.arguments)}
            for call, _ in turn.calls
        ]
        said = {"messageId": str(uuid.uuid4()), "content": turn.text, "toolRequests": requests}
        yield "assistant.message", said
        for call, result in turn.calls:
            yield "tool.execution_complete", {"toolCallId": call.id, **_outcome(result)}


def _outcome(result: ToolResult) -> Json:
    if not result.succeeded:
        return {"success": False, "error": {"message": result.text}}
    content = {"content": result.text, "binaryResultsForLlm": binaries(result.images)}
    return {"success": True, "result": content}
