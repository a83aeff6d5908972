"""A history as Claude Code takes it: a transcript to resume, and messages to send after that."""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count

from harnesses.contract import Image, Turn
from nodes.patches import Json

MEMO = "claude_code"


def split(history: Sequence[Turn]) -> tuple[list[Json], list[Json]]:
    """To a transcript that does not end with an answer, the runtime would add one of its own."""
    messages: list[Json] = []
    for message in _messages(history):
        if messages and messages[-1]["role"] == message["role"]:
            messages[-1]["content"] += message["content"]
        elif message["content"]:
            messages.append(message)
    end = max((n + 1 for n, message in enumerate(messages) if _is_answer(message)), default=0)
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


def _messages(history: Sequence[Turn]) -> Iterator[Json]:
    numbers = count()
    for turn in history:
        memo = (turn.memo or {}).get(MEMO, {})
        content = [*memo.get("thoughts", ()), *_blocks(turn.text, turn.images)]
        results = []
        for call, result in turn.calls:
            call_id = f"toolu_{next(numbers)}"  # Another provider's may be malformed or repeated.
            name = re.sub(r"[^\w-]", "_", call.name, flags=re.ASCII)[:128] or "_"
            content.append(
                {"type": "tool_use", "id": call_id, "name": name, "input": _object(call.arguments)}
            )
            results.append(
                {"type": "tool_result", "tool_use_id": call_id, "is_error": not result.succeeded}
                | {"content": _blocks(result.text, result.images) or "(empty)"}
            )
        # Without the name of their model, the runtime drops thoughts.
        yield {"role": turn.role, "content": content} | ({"model": memo["model"]} if memo else {})
        yield {"role": "user", "content": results}


def _blocks(text: str, images: Sequence[Image]) -> list[Json]:
    sources = [{"type": "base64", "media_type": i.media_type, "data": i.base64} for i in images]
    said: list[Json] = [{"type": "text", "text": text}] if text.strip() else []
    return [*({"type": "image", "source": source} for source in sources), *said]


def _object(arguments: str) -> Json:
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(arguments), dict):
            return parsed
    return {}
