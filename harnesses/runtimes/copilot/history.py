"""A history as the log of a Copilot session, from which the runtime resumes it."""

import json
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from harnesses.contract import Image, ToolResult, Turn
from harnesses.runtimes.claude_code.history import _object
from nodes.patches import Json


def write_session(home: Path, history: Sequence[Turn]) -> str:
    """Returns the session's id."""
    session, now = str(uuid.uuid4()), datetime.now(UTC).isoformat()
    start = {"sessionId": session, "startTime": now, "version": 1}
    start |= {"producer": "meshthreads", "copilotVersion": "1"}
    folder = home / ".copilot" / "session-state" / session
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
    numbers = count()
    for turn in history:
        if turn.role == "user":
            yield (
                "user.message",
                {"content": turn.text, "attachments": binaries(turn.images, "blob")},
            )
        elif turn.text.strip() or turn.calls:
            # Another provider's ids may be malformed or repeated.
            calls = {f"call{next(numbers):05}": pair for pair in turn.calls}
            requests = [
                {"toolCallId": call_id, "name": call.name, "arguments": _object(call.arguments)}
                for call_id, (call, _) in calls.items()
            ]
            said = {"messageId": str(uuid.uuid4()), "content": turn.text, "toolRequests": requests}
            yield "assistant.message", said
            for call_id, (_, result) in calls.items():
                yield "tool.execution_complete", {"toolCallId": call_id, **_outcome(result)}


def _outcome(result: ToolResult) -> Json:
    if not result.succeeded:
        return {"success": False, "error": {"message": result.text}}
    content = {"content": result.text, "binaryResultsForLlm": binaries(result.images)}
    return {"success": True, "result": content}
