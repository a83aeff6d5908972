"""An OpenAI-compatible provider that speaks `answers`, at a steady pace."""

import asyncio
import json
import secrets
from collections import Counter, defaultdict

from aiohttp import web

from bench.chaos.answers import WORD_SECONDS, answer_to
from bench.rig.provider import begin, send


class Provider:
    def __init__(self) -> None:
        self.answered: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)  # By prompt.
        self.interrupted = 0  # Streams whose reader went away.
        self._cuts = Counter[str]()

    async def complete(self, request: web.Request) -> web.StreamResponse:
        messages = (await request.json())["messages"]
        roles = [message["role"] for message in messages]
        last = max(number for number, role in enumerate(roles) if role == "user")
        prompt = messages[last]["content"]
        answer = answer_to(prompt, roles.count("user"))
        step = answer.steps[roles[last:].count("assistant")]
        response = await begin(request)
        try:
            for word in step.words:
                await send(response, content=word)
                await asyncio.sleep(WORD_SECONDS)
            for number, (name, arguments) in enumerate(step.calls):
                function = {"name": name, "arguments": json.dumps(arguments)}
                call = {"index": number, "id": secrets.token_hex(4), "function": function}
                await send(response, tool_calls=[call])
            if step.calls:
                await send(response, "tool_calls")
                return response
            if self._cuts[prompt] < answer.cuts:
                self._cuts[prompt] += 1
            else:
                await send(response, "stop")
            self.answered[prompt].set()
        except (asyncio.CancelledError, ConnectionError):
            self.interrupted += 1
        return response
