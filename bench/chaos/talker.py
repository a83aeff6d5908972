"""One busy thread: it asks again as soon as it is answered, and sometimes sooner."""

import asyncio
import random
from collections import Counter
from contextlib import suppress

from bench.chaos.answers import END, LEDGER, SPACE
from bench.chaos.provider import Provider
from bench.chaos.records import FINISHED, Family, Record, at_rest
from bench.rig.client import Client
from nodes.patches import Json


class Talker:
    def __init__(self, name: str, client: Client, provider: Provider) -> None:
        self._name, self._client, self._provider = name, client, provider
        self._dice, self._folder = random.Random(name), f"{SPACE}/{name}"
        self._acknowledged: list[str] = []
        self._outlived: list[str] = []
        self._view: Json | None = None
        self.path = ""

    async def begin(self) -> None:
        ledger = {"node_type": "Markdown", "content": {"text": END}}
        await self._client.call("PUT", f"nodes/{self._folder}/{LEDGER}", **ledger)
        await self._say()

    async def talk(self, enough: asyncio.Event) -> None:
        while True:
            impatient = self._dice.random() < 0.3
            with suppress(TimeoutError):
                async with asyncio.timeout(self._dice.uniform(0, 5) if impatient else 15):
                    await self._provider.answered[self._acknowledged[-1]].wait()
            if enough.is_set():  # From here on nothing may nudge the thread.
                return
            if impatient and self._dice.random() < 0.4:
                await self._stop(self.path)
            await self._say()

    async def watch(self) -> None:
        self._view = {}
        async for document in self._client.follow(self.path):
            self._view = document

    async def record(self) -> Record:
        return Record(self._acknowledged, *await self._read(self.path), self._view)

    async def family(self, own: Record, binned: list[str], approved: set[str]) -> Family:
        """Its sub-threads are found by their paths, and so are those that no call knows of."""
        listed, inside = self._client.listed, f"{self._folder}/"
        under = await listed("nodes", f"nodeType:Thread namespace:{self.path} scope:descendants")
        nodes = {node["path"]: node for node in await listed("nodes", f"namespace:{self._folder}")}
        return Family(
            [own, *[Record([], *await self._read(node["path"])) for node in under]],
            nodes.pop(inside + LEDGER),
            Counter(nodes.keys()),
            Counter(path for path in binned if path.startswith(inside)),
            approved,
            self._outlived,
        )

    async def _say(self) -> None:
        number = len(self._acknowledged)
        address = f"threads/{self.path}/-/messages" if self.path else "threads"
        text, message_id = f"{self._folder} {number}", f"{self._name}-{number}"
        thread = await self._client.call("POST", address, text=text, message_id=message_id)
        self.path = thread["path"]
        self._acknowledged.append(text)

    async def _stop(self, path: str) -> None:
        """The thread, or now and then one that it waits for."""
        running = [c for c in await self._delegations(path) if c["status"] not in FINISHED]
        if running and self._dice.random() < 0.3:
            return await self._stop(self._dice.choice(running)["delegation_path"])
        await self._client.call("POST", f"threads/{path}/-/stop")
        await self._look_for_orphans(path)

    async def _look_for_orphans(self, path: str) -> None:
        """Now, since by the end of the run they would have finished."""
        for call in await self._delegations(path):
            child = call["delegation_path"]
            if call["status"] in FINISHED:
                if not at_rest(await self._client.call("GET", f"threads/{child}")):
                    self._outlived.append(child)
                await self._look_for_orphans(child)

    async def _delegations(self, path: str) -> list[Json]:
        """Of the last two answers: after a Stop, what was queued begins another."""
        cells = await self._client.listed(f"threads/{path}/-/messages")
        answers = [cell for cell in cells if cell["role"] == "assistant"][-2:]
        return [call for cell in answers for call in cell["tool_calls"] if call["delegation_path"]]

    async def _read(self, path: str) -> tuple[Json, list[Json]]:
        thread = await self._client.call("GET", f"threads/{path}")
        return thread, await self._client.listed(f"threads/{path}/-/messages")
