"""One call of the chat completions API. Its wire format stops here."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from secrets import token_hex
from typing import Any

import httpx2

from harnesses.contract import End, Event, Fault, Reasoning, Step, Task, ToolCall, Turn, Usage
from harnesses.providers.connection import Connection, Failure
from harnesses.providers.think_tags import ThinkTags
from nodes.patches import Json

DRAIN_SECONDS = 0.2

# Servers have many words for an ending. One that is in neither table is no success.
_FINISHED = {"stop", "eos", "eos_token", "end_turn", "stop_sequence"}
_FAULTS = {
    "max_tokens": Fault.TOKEN_LIMIT,
    "length": Fault.TOKEN_LIMIT,
    "model_length": Fault.TOKEN_LIMIT,
    "content_filter": Fault.FILTERED,
    "error": Fault.STREAM_ERROR,
}


async def complete(connection: Connection, model: str, task: Task) -> AsyncGenerator[Event, None]:
    """Yield one step's events. Raises `Failure` unless the provider says that it finished."""
    yield Usage(model)
    response = await _start(connection, model, task)
    reply = _Reply(model)
    try:
        async with aclosing(_chunks(response)) as chunks:
            async for chunk in chunks:
                for event in reply.take(chunk):
                    yield event
                if reply.error:
                    break
    except (httpx2.RequestError, ValueError, TypeError, AttributeError):
        pass  # A broken connection or chunk ends the reply. Whether it was whole is judged below.
    finally:
        await response.aclose()
    for event in reply.tags.rest():
        yield event
    if reply.error:
        raise Failure(End(Fault.STREAM_ERROR, connection.words(reply.error)))
    if not reply.finish:
        raise Failure(End(Fault.CUT_STREAM if reply.began else Fault.EMPTY_STREAM))
    if reply.finish in _FAULTS:
        raise Failure(End(_FAULTS[reply.finish]))
    if reply.finish not in _FINISHED and not (reply.finish == "tool_calls" and reply.calls):
        raise Failure(End(Fault.UNFINISHED, connection.words(reply.finish)))
    if reply.calls:
        yield Step([ToolCall(c.id or token_hex(8), c.name, c.arguments) for c in reply.calls])


async def _start(connection: Connection, model: str, task: Task) -> httpx2.Response:
    try:
        return await connection.stream(_request(model, task))
    except Failure as failure:
        if "must alternate" not in failure.end.detail:
            raise
    # Gemma's and Mistral's chat templates refuse two turns of one role, as after a failed round.
    turns: list[Turn] = []
    for turn in task.history:
        if turns and turns[-1].role == turn.role and not turns[-1].calls:
            turn = replace(turn, text=f"{turns.pop().text}\n\n{turn.text}")
        turns.append(turn)
    return await connection.stream(_request(model, replace(task, history=turns)))


def _request(model: str, task: Task) -> Json:
    messages: list[Json] = [{"role": "system", "content": task.instructions}]
    for turn in task.history:
        messages += _messages(turn)
    body: Json = {"model": model, "messages": messages}
    if task.tools:
        functions = (
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in task.tools
        )
        body["tools"] = [{"type": "function", "function": function} for function in functions]
    return body | {"stream": True, "stream_options": {"include_usage": True}}


def _messages(turn: Turn) -> Iterator[Json]:
    message: Json = {"role": turn.role, "content": turn.text}
    if turn.calls:
        message["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c, _ in turn.calls
        ]
    yield message
    for call, result in turn.calls:
        yield {"role": "tool", "tool_call_id": call.id, "content": result.text}


async def _chunks(response: httpx2.Response) -> AsyncGenerator[Json, None]:
    if "json" in response.headers.get("content-type", ""):  # Some proxies never stream.
        yield json.loads(await response.aread())
        return
    lines = _lines(response)
    async for line in lines:
        data = line[5:].strip() if line.startswith(b"data:") else b""
        if data == b"[DONE]":
            break
        if data:
            yield json.loads(data.decode(errors="replace"))
    # A connection that was read to its end serves the next round, but a proxy may never end it.
    with suppress(TimeoutError):
        async with asyncio.timeout(DRAIN_SECONDS):
            async for _ in lines:
                pass


async def _lines(response: httpx2.Response) -> AsyncIterator[bytes]:
    """Split as bytes: `aiter_lines` would also split at a U+2028 inside the model's text."""
    rest = b""
    async for block in response.aiter_bytes():
        *lines, rest = (rest + block).split(b"\n")
        for line in lines:
            if line:
                yield line
    yield rest


@dataclass
class _Call:
    index: int | None
    id: str
    name: str = ""
    arguments: str = ""


class _Reply:
    """What the chunks of one reply add up to."""

    def __init__(self, model: str) -> None:
        self.model = model
        self.counted = 0, 0
        self.tags = ThinkTags()
        self.calls: list[_Call] = []
        self.began = False
        self.finish = ""
        self.error: Any = None

    def take(self, chunk: Json) -> list[Event]:
        self.error = chunk.get("error")
        events: list[Event] = []
        if (model := chunk.get("model")) and model != self.model:
            self.model = str(model)
            events.append(Usage(self.model))
        if usage := chunk.get("usage"):  # Running totals, which some servers put in every chunk.
            read, written = self.counted
            self.counted = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
            events.append(Usage(self.model, self.counted[0] - read, self.counted[1] - written))
        for choice in chunk.get("choices") or ():
            self.began = True
            self.finish = str(choice.get("finish_reason") or self.finish).lower()
            delta = choice.get("delta") or choice.get("message") or {}
            if thought := delta.get("reasoning_content") or delta.get("reasoning"):
                events.append(Reasoning(str(thought)))
            if text := delta.get("content") or delta.get("refusal"):
                events += self.tags.split(text)
            for piece in delta.get("tool_calls") or ():
                self._add_to_call(piece)
        return events

    def _add_to_call(self, piece: Json) -> None:
        # A new id starts a new call, since some servers give all calls one index, or none.
        index, call_id = piece.get("index"), piece.get("id") or ""
        same = (c for c in reversed(self.calls) if c.index == index and call_id in ("", c.id))
        call = next(same, None)
        if call is None:
            self.calls.append(call := _Call(index, call_id))
        function = piece.get("function") or {}
        call.name = function.get("name") or call.name
        call.arguments += function.get("arguments") or ""
