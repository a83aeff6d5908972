"""OpenAI's Responses API, for the models that reason and use tools only there."""

from collections.abc import Iterator, Sequence, Set

from harnesses.contract import Event, Image, Reasoning, Task, Text, Turn
from harnesses.providers.quirks import Quirk
from harnesses.providers.wires.replies import WORKING, Call, Reply, Request, data_url, string
from nodes.patches import Json


def request(model: str, task: Task, quirks: Set[Quirk]) -> Request:
    items = [item for turn in task.history for item in _items(turn)]
    body: Json = {"model": model, "input": items, "stream": True}
    # Nothing stays with OpenAI, so reasoning comes encrypted and goes back in the next request.
    body |= {"store": False, "include": ["reasoning.encrypted_content"]}
    tools = [
        {"type": "function", "name": t.name, "description": t.description, "strict": t.strict}
        | {"parameters": t.parameters}
        for t in task.tools
    ]
    reasoning = {} if Quirk.NO_SUMMARIES in quirks else {"summary": "auto"}
    extras = dict(task.extras)
    text = {"verbosity": extras.pop("verbosity")} if "verbosity" in extras else {}
    if wanted := extras.pop("response_format", None):
        text["format"] = {"type": wanted["type"], **wanted.get("json_schema", {})}
    optional = {
        "instructions": task.instructions or None,
        "tools": tools or None,
        "reasoning": (reasoning | {"effort": task.effort} if task.effort else reasoning) or None,
        "temperature": task.temperature,
        "max_output_tokens": task.max_tokens,
        "top_p": extras.pop("top_p", None),
        "tool_choice": extras.pop("tool_choice", None),
        "text": text or None,
    }
    body |= {name: value for name, value in optional.items() if value is not None}
    return Request("/responses", body, _Reply, lacks=[*extras])


def _items(turn: Turn) -> Iterator[Json]:
    calls = [
        {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.arguments}
        for c, _ in turn.calls
    ]
    if turn.memo and "items" in turn.memo:
        for item in turn.memo["items"]:
            if item["type"] != "function_call":
                yield item
            elif calls:
                yield item | calls.pop(0)
    elif turn.text or turn.images:
        yield {"role": turn.role, "content": _content(turn.text, turn.images)}
    yield from calls
    for call, result in turn.calls:
        output = _content(result.text, result.images)
        yield {"type": "function_call_output", "call_id": call.id, "output": output}


def _content(text: str, images: Sequence[Image]) -> str | list[Json]:
    if not images:
        return text
    shown = [{"type": "input_image", "image_url": data_url(i), "detail": "auto"} for i in images]
    return [{"type": "input_text", "text": text}, *shown] if text else shown


class _Reply(Reply):
    def __init__(self, model: str) -> None:
        super().__init__(model)
        self._items: list[Json] = []

    def kept(self) -> Json:
        return {"items": self._items}

    def _take(self, chunk: Json) -> list[Event]:
        self._began = True
        match chunk.get("type", "").removeprefix("response."):
            case "output_text.delta" | "refusal.delta":
                return [Text(string(chunk["delta"]))]
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                return [Reasoning(string(chunk["delta"]))]
            case "reasoning_summary_part.done":
                return [Reasoning("\n\n")]
            case "function_call_arguments.delta" | "output_item.added":
                return [WORKING]
            case "output_item.done":
                self._items.append(item := chunk["item"])
                if item["type"] == "function_call":
                    self.calls.append(
                        Call(*(string(item[k]) for k in ("call_id", "name", "arguments")))
                    )
            case "created":
                return self._named(chunk["response"].get("model"))
            case "completed" | "incomplete" | "failed":
                return self._end(chunk["response"])
            case "error":
                self._error = chunk.get("error") or chunk
        return []

    def _end(self, response: Json) -> list[Event]:
        self._over, self._error = True, response.get("error")
        reason = (response.get("incomplete_details") or {}).get("reason")
        self._finish = string(reason or response["status"])
        usage = response.get("usage") or {}
        details = usage.get("input_tokens_details") or {}
        cache = details.get("cached_tokens"), details.get("cache_write_tokens")
        return [self._count(usage.get("input_tokens"), usage.get("output_tokens"), *cache)]
