"""A history as Claude Code takes it: a transcript to resume, and messages to send after that."""

import json
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime

from harnesses.contract import Task
from harnesses.providers.quirks import Quirk
from harnesses.providers.wires import anthropic_messages
from nodes.patches import Json


def split(task: Task) -> tuple[list[Json], list[Json]]:
    """To a transcript that does not end with an answer, the runtime would add one of its own."""
    messages = anthropic_messages.request("", task, {Quirk.NO_CACHE_MARKS}, {}).body["messages"]
    end = max((n + 1 for n, message in enumerate(messages) if _is_answer(message)), default=0)
    # The runtime drops thoughts unless it is told that they are its model's own.
    model = next((turn.memo["model"] for turn in reversed(task.history) if turn.memo), None)
    for message in messages[end:]:
        if model and message["role"] == "assistant":
            message["model"] = model
    return messages[:end], messages[end:]


def transcript(messages: Sequence[Json]) -> str:
    common = {"sessionId": str(uuid.uuid4()), "timestamp": datetime.now(UTC).isoformat()}
    lines, parent = [], None
    for message in messages:
        entry = {"type": message["role"], "uuid": str(uuid.uuid4()), "parentUuid": parent}
        lines.append(json.dumps(common | entry | {"message": message}) + "\n")
        parent = entry["uuid"]
    return "".join(lines)


def _is_answer(message: Json) -> bool:
    return message["role"] == "assistant" and all(
        block["type"] != "tool_use" for block in message["content"]
    )
