"""A provider that does what the last user message plans. Other requests get a few words."""

import asyncio
import json
import random
import secrets
import time
from typing import Literal, NamedTuple

from aiohttp import web

from bench import vocabulary
from bench.rig.provider import begin, send
from nodes.patches import Json

START, END = "STARTOFANSWER", "ENDOFANSWER"


class Plan(NamedTuple):
    tokens: int = 3
    rate: float = 50
    calls: tuple[tuple[str, Json], ...] = ()  # One in each step, ahead of the answer.
    fault: Literal["cut", 401, 429, 500] | None = None

    @property
    def prompt(self) -> str:
        return f"Plan {json.dumps(self)}"

    @property
    def answer(self) -> list[str]:
        """In paragraphs of 50 tokens."""
        words = [START, *vocabulary.text(random.Random(0), self.tokens - 2).split()]
        return [*(word + ("\n\n" if n % 50 == 49 else " ") for n, word in enumerate(words)), END]


class Provider:
    def __init__(self) -> None:
        self.streaming = 0  # Answers to a plan that have begun and not ended.

    async def complete(self, request: web.Request) -> web.StreamResponse:
        messages = (await request.json())["messages"]
        roles = [message["role"] for message in messages]
        last = max(number for number, role in enumerate(roles) if role == "user")
        _, planned, fields = messages[last]["content"].partition("Plan ")
        plan = Plan(*json.JSONDecoder().raw_decode(fields)[0]) if planned else Plan()
        if isinstance(plan.fault, int):
            return web.json_response({"error": {"message": "As planned."}}, status=plan.fault)
        response = await begin(request)
        self.streaming += bool(planned)
        try:
            if calls := plan.calls[roles[last:].count("assistant") :]:
                await _call(response, *calls[0])
            else:
                await _answer(response, plan)
        except ConnectionError:
            pass  # The round was stopped.
        finally:
            self.streaming -= bool(planned)
        return response


async def _call(response: web.StreamResponse, name: str, arguments: Json) -> None:
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": secrets.token_hex(4), "function": function}
    await send(response, "tool_calls", tool_calls=[call])


async def _answer(response: web.StreamResponse, plan: Plan) -> None:
    began = time.monotonic()
    for sent, token in enumerate(plan.answer):
        await asyncio.sleep(began + sent / plan.rate - time.monotonic())
        await send(response, content=token)
    if plan.fault != "cut":
        await send(response, "stop")
