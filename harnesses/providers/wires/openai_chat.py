"""OpenAI's chat completions API, as its many imitators speak it too."""

import json
from collections.abc import Iterator, Sequence, Set
from typing import Any

from harnesses.contract import Event, Image, Reasoning, Task, Turn
from harnesses.providers.failures import ending
from harnesses.providers.quirks import Quirk
from harnesses.providers.wires.replies import WORKING, Call, Reply, Request, data_url, string
from nodes.patches import Json

TOOL_IMAGES = "These are the images of the tool results above."
# Gemini's word for a call that another model made.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def request(model: str, task: Task, quirks: Set[Quirk]) -> Request:
    messages = [{"role": "system", "content": task.instructions}] if task.instructions else []
    for message in (message for turn in task.history for message in _messages(turn, quirks)):
        follows = messages[-1]["role"] if messages else None
        if (
            Quirk.ALTERNATING in quirks
            and message["role"] == "user"
            and follows in ("tool", "user")
        ):
            messages.append({"role": "assistant", "content": "…"})  # Mistral's rule after results.
        messages.append(message)
    body: Json = {"model": model, "messages": messages, "stream": True}
    if Quirk.NO_STREAM_OPTIONS not in quirks:
        body["stream_options"] = {"include_usage": True}
    if task.tools:
        functions = (
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            | ({"strict": True} if tool.strict else {})
            for tool in task.tools
        )
        body["tools"] = [{"type": "function", "function": function} for function in functions]
    if task.tools and Quirk.RESPONSES_API in quirks:  # Here such a model has tools or reasons.
        body["reasoning_effort"] = "none"
    elif task.effort:
        body["reasoning_effort"] = task.effort
    if task.temperature is not None:
        body["temperature"] = task.temperature
    if task.max_tokens:  # Only OpenAI refuses the older name, and many ignore the newer.
        newer = Quirk.COMPLETION_TOKENS in quirks
        body["max_completion_tokens" if newer else "max_tokens"] = task.max_tokens
    if model.startswith("anthropic/") and Quirk.NO_CACHE_MARKS not in quirks:
        body["cache_control"] = {"type": "ephemeral"}  # OpenRouter's other models cache unasked.
    lacks_effort = task.effort not in (None, body.get("reasoning_effort"))
    return Request("/chat/completions", body | task.extras, _Reply, lacks_effort=lacks_effort)


def _messages(turn: Turn, quirks: Set[Quirk]) -> Iterator[Json]:
    kept = turn.memo or {}
    message = {"role": turn.role, "content": _content(turn.text, turn.images)}
    message |= kept.get("message", {})
    if turn.role == "assistant" and Quirk.REASONING_IN_EVERY_TURN in quirks:
        message.setdefault("reasoning_content", " ")  # Kimi refuses an empty one.
    if turn.calls:
        message["tool_calls"] = calls = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c, _ in turn.calls
        ]
        for entry, extra in zip(calls, kept.get("calls", ()), strict=False):
            entry |= extra
        if Quirk.SIGNED_CALLS in quirks:
            calls[0].setdefault("extra_content", _UNSIGNED)
    yield message
    for call, result in turn.calls:
        yield {"role": "tool", "tool_call_id": call.id, "content": result.text}
    if images := [image for _, result in turn.calls for image in result.images]:
        yield {"role": "user", "content": _content(TOOL_IMAGES, images)}  # A result holds none.


def _content(text: str, images: Sequence[Image]) -> Any:
    if not images:
        return text
    shown: list[Json] = [{"type": "image_url", "image_url": {"url": data_url(i)}} for i in images]
    return [{"type": "text", "text": text}, *shown] if text else shown


class _Reply(Reply):
    def __init__(self, model: str) -> None:
        super().__init__(model)
        self._indexes: list[int | None] = []
        self._extras: list[Json] = []  # For each call, Gemini's thought signature.
        self._thoughts: list[str] = []  # DeepSeek and Kimi want `reasoning_content` back.
        self._details: list[Json] = []  # OpenRouter wants `reasoning_details` back.

    def kept(self) -> Json:
        fields = {"reasoning_content": "".join(self._thoughts), "reasoning_details": self._details}
        return {"message": {k: v for k, v in fields.items() if v}, "calls": self._extras}

    def _take(self, chunk: Json) -> list[Event]:
        self._error = chunk.get("error") or (chunk.get("object") == "error" and chunk)
        events = self._named(chunk.get("model"))
        if usage := chunk.get("usage"):
            details = usage.get("prompt_tokens_details") or {}
            cached = details.get("cached_tokens", usage.get("cached_tokens"))
            totals = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
            events.append(self._count(*totals, cached, details.get("cache_write_tokens")))
        for choice in chunk.get("choices") or ():
            self._began = True
            self._error = self._error or choice.get("error")
            delta = choice.get("delta") or choice.get("message") or {}
            self._note_finish(str(choice.get("finish_reason") or ""), delta)
            if thought := delta.get("reasoning_content"):
                self._thoughts.append(str(thought))
            if thought := thought or delta.get("reasoning"):
                events.append(Reasoning(str(thought)))
            for piece in delta.get("reasoning_details") or ():
                self._add_detail(piece)
                if not thought and (text := piece.get("text") or piece.get("summary")):
                    events.append(Reasoning(str(text)))
            if text := delta.get("content") or delta.get("refusal"):
                events += self._tags.split(text) if isinstance(text, str) else self._parts(text)
            for piece in delta.get("tool_calls") or ():
                self._add_to_call(piece)
                events.append(WORKING)
        return events

    def _note_finish(self, reason: str, delta: Json) -> None:
        """Some proxies say "stop" before the end, or add one to an answer that was cut off."""
        if self._finish and ending(self._finish, has_calls=True).fault:
            return
        if reason or delta.get("content") or delta.get("tool_calls"):
            self._finish = reason

    def _parts(self, content: list[Json]) -> Iterator[Event]:
        """Mistral's reasoning models send a list in place of text."""
        for part in content:
            yield from (Reasoning(string(inner["text"])) for inner in part.get("thinking") or ())
            yield from self._tags.split(part.get("text") or "")

    def _add_detail(self, piece: Json) -> None:
        """A signature holds for a whole block, which arrives in pieces."""
        last = self._details[-1] if self._details else {}
        same = all(last.get(name) == piece.get(name) for name in ("type", "index"))
        if not (last and same) or "data" in piece:
            self._details.append(dict(piece))
            return
        for name, value in piece.items():
            if value:
                last[name] = (
                    (last.get(name) or "") + value if name in ("text", "summary") else value
                )

    def _add_to_call(self, piece: Json) -> None:
        # A new id starts a new call, since some servers give all calls one index, or none.
        index, call_id = piece.get("index"), str(piece.get("id") or "")
        function = piece.get("function") or {}
        name, arguments = str(function.get("name") or ""), function.get("arguments") or ""
        places = reversed(range(len(self.calls)))
        same = (
            p for p in places if self._indexes[p] == index and call_id in ("", self.calls[p].id)
        )
        place = next(same, None)
        if place is None or (name and _is_whole(self.calls[place].arguments) and arguments):
            place = len(self.calls)
            self.calls.append(Call(call_id))
            self._indexes.append(index)
            self._extras.append({})
        call = self.calls[place]
        call.name = name or call.name
        call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
        if extra := piece.get("extra_content"):
            self._extras[place] = {"extra_content": extra}


def _is_whole(arguments: str) -> bool:
    """Where calls share an index and have no ids, this alone tells that the next has begun."""
    try:
        return arguments.endswith("}") and isinstance(json.loads(arguments), dict)
    except ValueError:
        return False
