"""What Anthropic's Messages API refuses with a 400, in words close to its own."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping

from anthropic.types.message_create_params import MessageCreateParamsStreaming

from tests.providers.scripted import Json

FIELDS = {*MessageCreateParamsStreaming.__annotations__, "temperature", "top_k", "top_p"}
THOUGHTS = ("thinking", "redacted_thinking")
IMAGES = ("image/jpeg", "image/png", "image/gif", "image/webp")
CALL_ID, TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]+"), re.compile(r"[a-zA-Z0-9_-]{1,128}")


def signature(thought: str) -> str:
    return hashlib.sha256(thought.encode(errors="replace")).hexdigest()


def blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def fault(body: Json, headers: Mapping[str, str]) -> str | None:
    return next(_settings(body, headers), None) or next(_history(body), None)


def _settings(body: Json, headers: Mapping[str, str]) -> Iterator[str]:
    if "anthropic-version" not in headers:
        yield "anthropic-version: header is required"
    if "anthropic-beta" not in headers:  # Betas bring fields of their own.
        yield from (f"{name}: Extra inputs are not permitted" for name in body.keys() - FIELDS)
    yield from (f"{n}: Field required" for n in ("model", "max_tokens") if body.get(n) is None)
    thinking, temperature = body.get("thinking") or {}, body.get("temperature", 1)
    if not 0 <= temperature <= 1:
        yield "temperature: range: 0..1"
    if thinking.get("type") in ("enabled", "adaptive") and temperature != 1:
        yield "`temperature` may only be set to 1 when thinking is enabled."
    if thinking.get("type") in ("enabled", "adaptive"):
        if body.get("top_p", 1) < 0.95:
            yield "`top_p` must be greater than or equal to 0.95 when thinking is enabled."
        if body.get("tool_choice", {}).get("type") in ("any", "tool"):
            yield "Thinking may not be enabled when tool_choice forces tool use."
    if not thinking.get("budget_tokens", 1024) >= 1024:
        yield "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024"
    if thinking.get("budget_tokens", -1) >= body["max_tokens"]:
        yield "`max_tokens` must be greater than `thinking.budget_tokens`."
    if json.dumps(body).count('"cache_control": {') > 4:
        yield "A maximum of 4 blocks with cache_control may be provided."
    yield from _content("system", blocks(body.get("system") or []))
    names = [tool["name"] for tool in body.get("tools", ())]
    if len(set(names)) < len(names):
        yield "tools: Tool names must be unique."
    for number, tool in enumerate(body.get("tools", ())):
        schema = tool.get("input_schema", {})
        if not TOOL_NAME.fullmatch(tool["name"]):
            yield f"tools.{number}.custom.name: String should match pattern"
        if tool.get("type", "custom") == "custom" and schema.get("type") != "object":
            yield f"tools.{number}.custom.input_schema.type: Input should be 'object'"
        if schema.keys() & {"oneOf", "allOf", "anyOf"}:
            yield "input_schema does not support oneOf, allOf, or anyOf at the top level"


def _history(body: Json) -> Iterator[str]:
    turns: list[tuple[str, list[Json]]] = []  # The API joins neighbours of one role.
    for number, message in enumerate(body["messages"]):
        content = blocks(message["content"])
        if not message["content"]:
            yield f"messages.{number}: all messages must have non-empty content"
        yield from _content(f"messages.{number}", content)
        if turns and turns[-1][0] == message["role"]:
            turns[-1][1].extend(content)
        elif message["role"] != "system":
            turns.append((message["role"], [*content]))
    if not turns or turns[0][0] != "user":
        yield 'messages: first message must use the "user" role'
    if turns[-1][0] != "user":
        yield "This model does not support assistant message prefill."
    called: list[str] = []
    waiting: list[str] = []
    loop: list[list[Json]] = []  # The steps since the user last spoke.
    for role, content in turns:
        results = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        if any(block["type"] != "tool_result" for block in content[: len(results)]):
            yield "`tool_result` blocks must come first in their message."
        if sorted(results) != sorted(waiting):
            yield f"`tool_use` ids {waiting} do not match the `tool_result` blocks after them."
        waiting = [block["id"] for block in content if block["type"] == "tool_use"]
        called += waiting
        loop = [*loop, content] if role == "assistant" else loop if results else []
    if len(set(called)) < len(called):
        yield "`tool_use` ids must be unique"
    if called and not body.get("tools"):
        yield "Requests which include `tool_use` or `tool_result` blocks must define `tools`."
    budgeted = (body.get("thinking") or {}).get("type") == "enabled"
    if budgeted and loop and loop[0][0]["type"] not in THOUGHTS:
        yield "When `thinking` is enabled, a final `assistant` message must start with thinking."


def _content(place: str, content: list[Json]) -> Iterator[str]:
    for block in content:
        match block["type"]:
            case "text" if not block["text"].strip():
                yield f"{place}: text content blocks must contain non-whitespace text"
            case "image" if block["source"].get("media_type") not in IMAGES:
                yield f"{place}: image.source.base64.media_type: Input should be one of {IMAGES}"
            case "thinking" if block["signature"] != signature(block["thinking"]):
                yield f"{place}: Invalid `signature` in `thinking` block"
            case "tool_use" if not CALL_ID.fullmatch(block["id"]):
                yield f"{place}: tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"
            case "tool_use" if not TOOL_NAME.fullmatch(block["name"]):
                yield f"{place}: tool_use.name: String should match pattern"
            case "tool_use" if not isinstance(block["input"], dict):
                yield f"{place}: tool_use.input: Input should be a valid dictionary"
            case "tool_result" if block.get("is_error") and not block.get("content"):
                yield f"{place}: tool_result: content cannot be empty if `is_error` is true"
            case "tool_result" if block.get("is_error") and any(
                part["type"] != "text" for part in blocks(block["content"])
            ):
                yield f"{place}: tool_result: all content must be type `text` if `is_error` is true"
            case "tool_result":
                yield from _content(place, blocks(block.get("content") or []))
