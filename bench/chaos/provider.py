"""An OpenAI-compatible provider that speaks `answers`, at a steady pace."""

import asyncio
from collections import defaultdict

from aiohttp import web

from bench.chaos.answers import WORD_SECONDS, answer_to
from bench.rig.provider import begin, send


class Provider:
    def __init__(self) -> None:
        self.answered: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)  # By prompt.
        self.interrupted = 0  # Streams whose reader went away.

    async def complete(self, request: web.Request) -> web.StreamResponse:
        messages = (await request.json())["messages"]
        asked = [message["content"] for message in messages if message["role"] == "user"]
        answer = answer_to(asked[-1], len(asked))
        calling = answer.before_call and messages[-1]["role"] != "tool"
        response = await begin(request)
        try:
            for word in answer.before_call if calling else answer.closing:
                await send(response, content=word)
                await asyncio.sleep(WORD_SECONDS)
            if calling:
                call = {"index": 0, "function": {"name": "look", "arguments": "{}"}}
                await send(response, "tool_calls", tool_calls=[call])
                return response
            if not answer.cut:
                await send(response, "stop")
            self.answered[asked[-1]].set()
        except (asyncio.CancelledError, ConnectionError):
            self.interrupted += 1
        return response
