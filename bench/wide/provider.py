"""A provider that plays the scripts which the cases give it."""

import asyncio
import json
import re
import time
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from aiohttp import web

from bench.rig import provider
from nodes.patches import Json

END = "ENDOFANSWER"
PIECE = 12  # Characters in one chunk.

Step: TypeAlias = Sequence[tuple[str, Json]]  # Each call's tool and arguments.


class Script(NamedTuple):
    steps: Sequence[Step]
    text: str
    rate: int  # Chunks a second.


class Provider:
    def __init__(self) -> None:
        self._scripts: list[Script] = []
        self.history_length = 0  # Of the latest request, without its instructions.

    def prompt(self, text: str = "", *, steps: Sequence[Step] = (), rate: int = 2000) -> str:
        """One that is answered with the calls of `steps`, and then with `text` and `END`."""
        self._scripts.append(Script(steps, text, rate))
        return f"script={len(self._scripts) - 1}"

    async def complete(self, request: web.Request) -> web.StreamResponse:
        messages = (await request.json())["messages"]
        self.history_length = len(messages) - 1
        asked = max(n for n, message in enumerate(messages) if message["role"] == "user")
        script = self._scripts[int(re.findall(r"script=(\d+)", str(messages[asked]))[-1])]
        done = sum(message["role"] == "assistant" for message in messages[asked:])
        response, began = await provider.begin(request), time.monotonic()
        if done < len(script.steps):
            for index, (name, arguments) in enumerate(script.steps[done]):
                function = {"name": name, "arguments": json.dumps(arguments)}
                call = {"index": index, "id": f"call_{done}_{index}", "function": function}
                await provider.send(response, tool_calls=[call])
            await provider.send(response, "tool_calls")
            return response
        for sent, start in enumerate(range(0, len(script.text), PIECE)):
            await asyncio.sleep(began + sent / script.rate - time.monotonic())
            await provider.send(response, content=script.text[start : start + PIECE])
        await provider.send(response, "stop", content=END)  # Whole, so that one frame has it.
        return response
