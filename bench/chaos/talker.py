"""One busy thread: it asks again as soon as it is answered, and sometimes sooner."""

import asyncio
import random
from contextlib import suppress

from bench.chaos.judge import Record
from bench.chaos.provider import Provider
from bench.rig.client import Client
from nodes.patches import Json


class Talker:
    def __init__(self, name: str, client: Client, provider: Provider) -> None:
        self._name, self._client, self._provider = name, client, provider
        self._dice = random.Random(name)
        self._acknowledged: list[str] = []
        self._view: Json | None = None
        self.path = ""

    async def say(self) -> None:
        message_id = f"{self._name}-{len(self._acknowledged)}"
        address = f"threads/{self.path}/-/messages" if self.path else "threads"
        text = f"Question {message_id}"
        thread = await self._client.call("POST", address, text=text, message_id=message_id)
        self.path = thread["path"]
        self._acknowledged.append(text)

    async def talk(self, enough: asyncio.Event) -> None:
        while True:
            impatient = self._dice.random() < 0.2
            with suppress(TimeoutError):
                async with asyncio.timeout(self._dice.random() if impatient else 15):
                    await self._provider.answered[self._acknowledged[-1]].wait()
            if enough.is_set():  # From here on nothing may nudge the thread.
                return
            if impatient and self._dice.random() < 0.2:
                await self._client.call("POST", f"threads/{self.path}/-/stop")
            await self.say()

    async def watch(self) -> None:
        self._view = {}
        async for document in self._client.follow(self.path):
            self._view = document

    async def record(self) -> Record:
        thread = await self._client.call("GET", f"threads/{self.path}")
        messages = await self._client.listed(f"threads/{self.path}/-/messages")
        return Record(self._acknowledged, thread, messages, self._view)
