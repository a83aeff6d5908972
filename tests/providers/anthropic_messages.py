"""The stand-in for Anthropic's Messages API. It plays the same scripts as the OpenAI one.

`reasoning_content` becomes a signed thinking block, and `delta(redacted=DATA)` a redacted one.
A call of `search` goes to `mcp__SERVER__search` if that is what the request offers.
"""

import json
import uuid
from collections.abc import Iterator, Sequence

from tests.providers.anthropic_rules import blocks, fault, signature
from tests.providers.scripted import DONE, MODEL, Frame, Json, Reply

__all__ = ["counted", "events", "fault", "folded", "listing", "messages", "whole"]

STOP_REASONS = {
    "stop": "end_turn",
    "length": "max_tokens",
    "tool_calls": "tool_use",
    "content_filter": "refusal",
}
ERRORS = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    500: "api_error",
    529: "overloaded_error",
}
YES, NO = {"supported": True}, {"supported": False}


def messages(body: Json) -> list[Json]:
    """The history in OpenAI's form, without the reminders that Claude Code adds to it."""
    history = [{"role": "system", "content": body.get("system")}]
    for message in body["messages"]:
        content = blocks(message["content"])
        results = [block for block in content if block["type"] == "tool_result"]
        history += [{"role": "tool", "content": result.get("content")} for result in results]
        said = [b for b in content if b not in results and not _is_reminder(b)]
        if said:
            history.append({"role": message["role"], "content": said})
    return history


def _is_reminder(block: Json) -> bool:
    return block.get("text", "").lstrip().startswith("<system-reminder>")


def counted(body: Json) -> bool:
    return True


def listing(models: Sequence[str]) -> Json:
    """A model with "budget" in its id thinks as those before adaptive thinking do."""
    data = []
    for model in models:
        new, old = (NO, YES) if "budget" in model else (YES, NO)
        capabilities = {
            "image_input": YES,
            "thinking": YES | {"types": {"adaptive": new, "enabled": old}},
            "effort": new | dict.fromkeys(["low", "medium", "high", "max"], new),
        }
        limits = {"max_input_tokens": 200_000, "max_tokens": 64_000, "capabilities": capabilities}
        data.append({"type": "model", "id": model, "display_name": model.title(), **limits})
    return {"data": data, "has_more": False, "first_id": models[0], "last_id": models[-1]}


def whole(reply: Reply) -> Json | str | None:
    if not isinstance(reply.body, dict) or "type" in reply.body:
        return reply.body
    return _error(ERRORS.get(reply.status, "invalid_request_error"), reply.body["error"])


def _error(kind: str, error: Json) -> Json:
    return {"type": "error", "error": {"type": kind, "message": error["message"]}}


def events(frames: Sequence[Frame], body: Json) -> Iterator[Frame]:
    message = _Message(frames, body)
    if frames:
        yield {"type": "message_start", "message": message.start}
    for frame in frames:
        if frame == DONE:
            yield from message.end()
        elif not isinstance(frame, dict) or "type" in frame:
            yield frame
        elif "error" in frame:
            yield _error(frame["error"].get("type", "api_error"), frame["error"])
        else:
            for choice in frame["choices"]:
                yield from message.take(choice["delta"])
                message.finish = choice["finish_reason"] or message.finish


def folded(frames: Sequence[Frame], body: Json) -> Json:
    """The single JSON body of a reply that is not streamed."""
    start, *rest = (event for event in events(frames, body) if isinstance(event, dict))
    message = start["message"]
    for event in rest:
        if event["type"] == "content_block_start":
            message["content"].append(block := event["content_block"])
        elif event["type"] == "content_block_delta":
            block |= {k: block.get(k, "") + v for k, v in event["delta"].items() if k != "type"}
        elif event["type"] == "content_block_stop" and "partial_json" in block:
            block["input"] = json.loads(block.pop("partial_json") or "{}")
        elif event["type"] == "message_delta":
            message |= event["delta"] | {"usage": message["usage"] | event["usage"]}
    return message


class _Message:
    """Turns OpenAI's deltas into content blocks."""

    def __init__(self, frames: Sequence[Frame], body: Json) -> None:
        usage = [{}, *(f["usage"] for f in frames if isinstance(f, dict) and "usage" in f)][-1]
        details = usage.get("prompt_tokens_details", {})
        read, written = details.get("cached_tokens", 0), details.get("cache_write_tokens", 0)
        self.start = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
        self.start |= {"model": MODEL, "content": [], "stop_reason": None, "stop_sequence": None}
        self.start["usage"] = {
            "input_tokens": usage.get("prompt_tokens", 10) - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "output_tokens": 1,
        }
        self.finish = None
        self._output_tokens = usage.get("completion_tokens", 1)
        self._tools = {t["name"].rpartition("__")[2]: t["name"] for t in body.get("tools", ())}
        self._index, self._open, self._thought, self._called = -1, None, "", False

    def take(self, change: Json) -> Iterator[Json]:
        if data := change.get("redacted"):
            yield from self._begin("redacted_thinking", data=data)
        if thought := change.get("reasoning_content"):
            if self._open != "thinking":
                yield from self._begin("thinking", thinking="", signature="")
            self._thought += thought
            yield self._delta("thinking_delta", thinking=thought)
        if text := change.get("content"):
            if self._open != "text":
                yield from self._begin("text", text="")
            yield self._delta("text_delta", text=text)
        for function in (entry["function"] for entry in change.get("tool_calls", ())):
            if name := function.get("name"):
                name, self._called = self._tools.get(name, name), True
                yield from self._begin(
                    "tool_use", id=f"toolu_{uuid.uuid4().hex}", name=name, input={}
                )
            yield self._delta("input_json_delta", partial_json=function["arguments"])

    def end(self) -> Iterator[Json]:
        yield from self._close()
        finish = "tool_calls" if self._called and self.finish == "stop" else self.finish
        delta = {"stop_reason": STOP_REASONS.get(finish, finish), "stop_sequence": None}
        usage = {"output_tokens": self._output_tokens}
        yield {"type": "message_delta", "delta": delta, "usage": usage}
        yield {"type": "message_stop"}

    def _begin(self, kind: str, **fields: object) -> Iterator[Json]:
        yield from self._close()
        self._index, self._open, self._thought = self._index + 1, kind, ""
        block = {"type": kind, **fields}
        yield {"type": "content_block_start", "index": self._index, "content_block": block}

    def _delta(self, kind: str, **fields: str) -> Json:
        delta = {"type": kind, **fields}
        return {"type": "content_block_delta", "index": self._index, "delta": delta}

    def _close(self) -> Iterator[Json]:
        if self._open == "thinking":
            yield self._delta("signature_delta", signature=signature(self._thought))
        if self._open:
            yield {"type": "content_block_stop", "index": self._index}
