"""Anthropic's Messages API."""

import json
from collections.abc import Sequence, Set
from typing import Any

from harnesses.contract import Event, Image, Reasoning, Task, ToolResult, Turn
from harnesses.providers.quirks import Quirk
from harnesses.providers.wires.replies import WORKING, Call, Reply, Request, string
from nodes.patches import Json

# The API insists on a limit. The first is for a server that lists none for its model.
USUAL_TOKENS, MOST_TOKENS = 8192, 32_000
BUDGETS = {"low": 2048, "medium": 8192, "high": 16_384}
LEAST_BUDGET = 1024
_THOUGHTS = ("thinking", "redacted_thinking")
_INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def traits(listed: Json) -> Json:
    """What a request needs to know of a model, from its entry in the list of models."""
    able = listed.get("capabilities") or {}
    types = (able.get("thinking") or {}).get("types") or {}
    return {
        "max_tokens": listed.get("max_tokens"),
        "thinking": _supported(types) if able else None,
        "efforts": _supported(able.get("effort") or {}),
    }


def _supported(named: Json) -> list[str]:
    return [name for name, able in named.items() if isinstance(able, dict) and able["supported"]]


def request(model: str, task: Task, quirks: Set[Quirk], known: Json) -> Request:
    # A signature is bound to all that came before it, so only the open tool loop's go back.
    answers = (n for n, t in enumerate(task.history) if t.role == "assistant" and not t.calls)
    loop_start = max(answers, default=0)
    messages: list[Json] = []
    openings = []
    for number, turn in enumerate(task.history):
        blocks = _blocks(turn, with_thinking=number >= loop_start)
        _add(messages, turn.role, blocks)
        if turn.calls:
            openings += [messages[-1]["content"][0]["type"]] if number >= loop_start else []
            _add(messages, "user", _results(turn))
    system = _content(task.instructions)
    if Quirk.NO_CACHE_MARKS not in quirks:  # All threads share the first; the second grows.
        for block in [*system, messages[-1]["content"][-1]]:
            block["cache_control"] = {"type": "ephemeral"}
    most = known.get("max_tokens")
    limit = task.max_tokens or (MOST_TOKENS if most else USUAL_TOKENS)
    limit = min(limit, most or limit, 4096 if Quirk.NO_MAX_TOKENS in quirks else limit)
    body: Json = {"model": model, "max_tokens": limit, "messages": messages, "stream": True}
    if system:
        body["system"] = system
    if task.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            | ({"strict": True} if tool.strict else {})
            for tool in task.tools
        ]
    if graded := task.effort in (known.get("efforts") or ()):
        body["output_config"] = {"effort": task.effort}
    signed = not openings or openings[0] in _THOUGHTS
    thinking = {} if Quirk.NO_EFFORT in quirks else _thinking(task, known, limit, signed)
    if thinking:
        body["thinking"] = thinking
    thinks = thinking.get("type") in ("adaptive", "enabled")
    if task.temperature is not None and (task.temperature == 1 or not thinks):
        body["temperature"] = min(task.temperature, 1)  # Thinking allows no other than 1.
    lacks = [name for name, value in task.extras.items() if not _set_extra(body, name, value)]
    has_effort = not task.effort or graded or thinking.get("type") in ("enabled", "disabled")
    return Request("/v1/messages", body, _Reply, lacks, not has_effort)


def _set_extra(body: Json, name: str, value: Any) -> bool:
    """Whether the API has such a setting."""
    match name, value:
        case "top_p", _:
            body["top_p"] = value
        case "stop", _:
            body["stop_sequences"] = value
        case "tool_choice", "required":
            body["tool_choice"] = {"type": "any"}
        case "response_format", {"json_schema": {"schema": schema}}:
            wanted = {"type": "json_schema", "schema": schema}
            body.setdefault("output_config", {})["format"] = wanted
        case _:
            return False
    return True


def _thinking(task: Task, known: Json, limit: int, signed: bool) -> Json:
    types = known.get("thinking")
    if task.effort == "none":
        return {"type": "disabled"}
    if "adaptive" in (types or ()):
        # Thinking would undo a temperature or rule out these two, and could use up a tight limit.
        tuned = task.temperature is not None or task.extras.keys() & {"top_p", "tool_choice"}
        wanted = task.effort or not (tuned or task.max_tokens)
        return {"type": "adaptive", "display": "summarized"} if wanted else {}
    budget = min(BUDGETS.get(task.effort or "", 0), limit // 2)
    # With a budget, a tool loop that did not begin with signed thinking is refused.
    if budget >= LEAST_BUDGET and signed and (types is None or "enabled" in types):
        return {"type": "enabled", "budget_tokens": budget}
    return {}


def _add(messages: list[Json], role: str, blocks: list[Json]) -> None:
    if messages and messages[-1]["role"] == role:
        messages[-1]["content"] += blocks
    else:
        messages.append({"role": role, "content": blocks})


def _blocks(turn: Turn, with_thinking: bool) -> list[Json]:
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
        for call, _ in turn.calls
    ]
    if not (with_thinking and turn.memo):
        return _content(turn.text, turn.images) + calls
    blocks = []
    for block in turn.memo["blocks"]:  # In the order that the model gave them.
        if block["type"] != "tool_use":
            blocks.append(block)
        elif calls:
            blocks.append(calls.pop(0))
    return blocks + calls


def is_error(result: ToolResult) -> bool:
    """The API refuses an error that holds an image. Such a result's text must tell alone."""
    return not (result.succeeded or result.images)


def _results(turn: Turn) -> list[Json]:
    return [
        {"type": "tool_result", "tool_use_id": call.id, "is_error": is_error(result)}
        | {"content": _content(result.text, result.images)}
        for call, result in turn.calls
    ]


def _content(text: str, images: Sequence[Image] = ()) -> list[Json]:
    sources = ({"type": "base64", "media_type": i.media_type, "data": i.base64} for i in images)
    shown: list[Json] = [{"type": "image", "source": source} for source in sources]
    return [*shown, {"type": "text", "text": text}] if text.strip() else shown


class _Reply(Reply):
    def __init__(self, model: str) -> None:
        super().__init__(model)
        self._blocks: dict[int, tuple[Json, list[str]]] = {}  # Each with the pieces of its text.
        self._usage: Json = {}

    def kept(self) -> Json:
        blocks: list[Json] = []
        for block, pieces in self._blocks.values():
            if block["type"] == "thinking":
                blocks.append(block | {"thinking": "".join(pieces)})
            elif block["type"] == "text":
                blocks += _content("".join(pieces))
            else:
                blocks.append({"type": "tool_use"} if block["type"] == "tool_use" else block)
        return {"blocks": blocks} if any(b["type"] in _THOUGHTS for b in blocks) else {}

    def _take(self, chunk: Json) -> list[Event]:
        match chunk.get("type"):
            case "content_block_delta":
                return self._grow(chunk["index"], chunk["delta"])
            case "content_block_start":
                return self._open(chunk["index"], chunk["content_block"])
            case "content_block_stop":
                self._close(chunk["index"])
            case "message_start" | "message":
                message = chunk.get("message", chunk)
                events = self._named(message.get("model"))
                for index, block in enumerate(message.get("content") or ()):
                    events += self._open(index, block)
                    self._close(index)
                return events + self._update(message, message.get("usage"))
            case "message_delta":
                return self._update(chunk["delta"], chunk.get("usage"))
            case "message_stop":
                self._over = True
            case _:
                self._error = chunk.get("error")
        return []

    def _open(self, index: int, block: Json) -> list[Event]:
        string(block["type"])
        self._began, self._blocks[index] = True, (block, [])
        return self._grow(index, block)

    def _grow(self, index: int, change: Json) -> list[Event]:
        block, pieces = self._blocks[index]
        if signature := change.get("signature"):
            block["signature"] = signature
        if text := change.get("text"):
            pieces.append(string(text))
            return [*self._tags.split(text)]
        if thought := change.get("thinking"):
            pieces.append(string(thought))
            return [Reasoning(thought)]
        pieces.append(string(change.get("partial_json") or ""))
        return [WORKING]

    def _close(self, index: int) -> None:
        block, pieces = self._blocks[index]
        if block["type"] == "tool_use":
            arguments = "".join(pieces) or json.dumps(block.get("input") or {})
            self.calls.append(Call(string(block["id"] or ""), string(block["name"]), arguments))

    def _update(self, message: Json, usage: Json | None) -> list[Event]:
        self._finish = str(message.get("stop_reason") or self._finish)
        if not usage:
            return []
        self._usage |= {name: count for name, count in usage.items() if count is not None}
        fresh, read, written = (self._usage.get(name, 0) for name in _INPUTS)
        return [
            self._count(fresh + read + written, self._usage.get("output_tokens"), read, written)
        ]
