"""Turns what Claude Code reports into events."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from claude_agent_sdk import AssistantMessage, Message, ResultMessage, StreamEvent, SystemMessage

from harnesses.contract import End, Event, Fault, Reasoning, Step, Text, ToolCall, Usage, Working
from harnesses.providers.failures import ending
from harnesses.runtimes.base import LONGEST_RETRY_SECONDS, refused
from nodes.patches import Json


class Reader:
    """Goes by the model's own stream. The runtime's summary calls even a refusal a success."""

    def __init__(self) -> None:
        self._begin({})

    def take(self, message: Message) -> Iterator[Event]:
        match message:
            case StreamEvent(event=event):
                yield from self._event(event)
            case SystemMessage(subtype="api_retry", data=retry):
                status, wait = retry["error_status"], retry["retry_delay_ms"] / 1000
                hopeless = status == 401 or (status and wait > LONGEST_RETRY_SECONDS)
                yield replace(refused(status, ""), retry_after=wait) if hopeless else Working()
            case AssistantMessage(error=str(), content=content) if self._model:
                yield End(Fault.STREAM_ERROR, " ".join(getattr(b, "text", "") for b in content))
            case ResultMessage(api_error_status=int(status), result=words):
                yield refused(status, words or "")
            case ResultMessage(terminal_reason="prompt_too_long" | "blocking_limit"):
                yield End(Fault.CONTEXT_TOO_LONG)
            case ResultMessage(terminal_reason="api_error", result=str(words)):
                empty = "without receiving any events" in words
                yield End(Fault.EMPTY_STREAM) if empty else End(Fault.UNREACHABLE, words)
            case ResultMessage(result=words):
                yield End(Fault.RUNTIME_DIED, words or "")

    def _begin(self, message: Json) -> None:
        self._model: str = message.get("model", "")
        self._usage: Json = message.get("usage") or {}
        self._blocks: dict[int, Json] = {}
        self._texts: dict[int, list[str]] = defaultdict(list)
        self._stop: str | None = None

    def _event(self, event: Json) -> Iterator[Event]:
        match event:
            case {"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}}:
                self._texts[event["index"]].append(text)
                yield Text(text)
            case {"type": "content_block_delta", "delta": delta}:
                block = self._blocks[event["index"]]
                for field in delta.keys() & {"thinking", "signature", "partial_json"}:
                    block[field] = block.get(field, "") + delta[field]
                yield Reasoning(delta["thinking"]) if delta.get("thinking") else Working()
            case {"type": "message_start", "message": message}:
                self._begin(message)
                yield Usage(self._model)
            case {"type": "content_block_start", "content_block": block}:
                self._blocks[event["index"]] = block
            case {"type": "message_delta", "delta": delta}:
                self._stop = delta.get("stop_reason")
                counts = event.get("usage") or {}
                self._usage |= {name: n for name, n in counts.items() if n is not None}
            case {"type": "message_stop"}:  # The runtime adds one to a stream that was cut.
                yield self._tokens()
                yield self._ending()
                self._begin({})

    def _tokens(self) -> Usage:
        fresh, read, written, output = (
            self._usage.get(f"{kind}_tokens") or 0
            for kind in ("input", "cache_read_input", "cache_creation_input", "output")
        )
        return Usage(self._model, fresh + read + written, output, read, written)

    def _ending(self) -> Step | End:
        blocks = self._blocks.values()
        calls = [
            ToolCall(block["id"], block["name"], block.get("partial_json") or "{}")
            for block in blocks
            if block["type"] == "tool_use"
        ]
        if (end := ending(self._stop or "", bool(calls))).fault or not calls:
            return end
        thought = any(block["type"].endswith("thinking") for block in blocks)
        return Step(calls, {"model": self._model, "blocks": [*self._kept()]} if thought else None)

    def _kept(self) -> Iterator[Json]:
        """Signed thinking must go back in its place among the other blocks."""
        for index, block in self._blocks.items():
            if block["type"] != "text":
                yield {"type": "tool_use"} if block["type"] == "tool_use" else block
            elif (text := "".join(self._texts[index])).strip():
                yield {"type": "text", "text": text}
