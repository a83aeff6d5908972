"""The stand-in for OpenAI's chat completions API."""

import copy
import time
import uuid
from collections.abc import Mapping, Sequence

from tests.providers.director import text_of
from tests.providers.scripted import MODEL, Frame, Json, Reply, tokens, words


def messages(body: Json) -> list[Json]:
    return body["messages"]


def counted(body: Json) -> bool:
    return bool((body.get("stream_options") or {}).get("include_usage"))


def fault(body: Json, headers: Mapping[str, str]) -> str | None:
    """What a strict provider would refuse in this history, if anything."""
    waiting: list[str | None] = []
    for position, message in enumerate(body["messages"]):
        if message["role"] == "tool":
            call_id = message.get("tool_call_id")
            if not call_id or call_id not in waiting:
                return f"messages[{position}]: tool result {call_id!r} answers no open tool call."
            waiting.remove(call_id)
        elif waiting:
            break
        elif message["role"] == "assistant":
            waiting = [entry.get("id") for entry in message.get("tool_calls") or ()]
            if not waiting and not text_of(message):
                return f"messages[{position}]: assistant message has no content or tool_calls."
    return f"Tool calls {waiting} are not followed by their results." if waiting else None


def listing(models: Sequence[str]) -> Json:
    data = [{"id": model, "object": "model", "created": 0, "owned_by": MODEL} for model in models]
    return {"object": "list", "data": data}


def whole(reply: Reply) -> Json | str | None:
    return reply.body


def events(frames: Sequence[Frame], body: Json) -> list[Frame]:
    """Add the envelope to each chunk, and make tool call ids unique to this response."""
    tag = uuid.uuid4().hex[:12]
    envelope = {"id": f"chatcmpl-{tag}", "object": "chat.completion.chunk"}
    common: Json = {**envelope, "created": int(time.time()), "model": MODEL}
    stamped = copy.deepcopy([common | f if isinstance(f, dict) else f for f in frames])
    for entry in (entry for change in changes(stamped) for entry in change.get("tool_calls", ())):
        if entry.get("id"):
            entry["id"] += tag
    return stamped


def choices(frames: Sequence[Frame]) -> list[Json]:
    return [choice for f in frames if isinstance(f, dict) for choice in f.get("choices", ())]


def changes(frames: Sequence[Frame]) -> list[Json]:
    return [choice.get("delta", {}) for choice in choices(frames)]


def folded(frames: Sequence[Frame], body: Json) -> Json:
    """Fold a stream into the single JSON body of a reply that is not streamed."""
    deltas = changes(events(frames, body))
    text = "".join(change.get("content") or "" for change in deltas)
    message: Json = {"role": "assistant", "content": text}
    for entry in (entry for change in deltas for entry in change.get("tool_calls", ())):
        if "name" in entry["function"]:
            entry.pop("index", None)
            message.setdefault("tool_calls", []).append(entry)
        else:
            message["tool_calls"][-1]["function"]["arguments"] += entry["function"]["arguments"]
    finish = next((c["finish_reason"] for c in choices(frames) if c.get("finish_reason")), None)
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex[:12]}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": MODEL,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": tokens(10, len(words(text))),
    }
