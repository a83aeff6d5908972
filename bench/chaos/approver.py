"""The owner, who is notified of each call that needs approval and lets it wait for a fault."""

import asyncio
import random

from bench.rig.client import Client, Refused
from nodes.patches import Json

POLL_SECONDS = 0.5


class Approver:
    def __init__(self, client: Client, faults: list[str], enough: asyncio.Event) -> None:
        self._client, self._faults, self._enough = client, faults, enough
        self.decisions: dict[str, bool] = {}  # By the path to delete, from before they are sent.
        self.across_faults = 0

    async def attend(self) -> None:
        seen = set()
        async with asyncio.TaskGroup() as tasks:
            while True:
                for told in (await self._client.call("GET", "notifications?limit=500"))["results"]:
                    if told["id"] not in seen and "approval" in told["title"]:
                        seen.add(told["id"])
                        tasks.create_task(self._consider(told["thread"]))
                await asyncio.sleep(POLL_SECONDS)

    async def _consider(self, thread: str) -> None:
        before = len(self._faults)
        while len(self._faults) == before and not self._enough.is_set():  # noqa: ASYNC110
            await asyncio.sleep(POLL_SECONDS)
        await asyncio.sleep(random.uniform(0, 2))
        for cell in await self._client.listed(f"threads/{thread}/-/messages"):
            for call in cell["tool_calls"]:
                if call["status"] == "awaiting_approval":
                    await self._decide(thread, cell, call, len(self._faults) > before)

    async def _decide(self, thread: str, cell: Json, call: Json, across_fault: bool) -> None:
        path = call["arguments"]["path"]
        # What is gone already gets no approval, which would hide that from the judge.
        there = await self._client.listed("nodes", f"path:{path}")
        if path in self.decisions:
            return
        approved = self.decisions[path] = bool(there) and random.Random(path).random() < 0.6
        self.across_faults += across_fault
        fields = {"message_id": cell["id"], "call_id": call["id"], "approved": approved}
        try:
            await self._client.call("POST", f"threads/{thread}/-/approvals", **fields)
        except Refused as refusal:
            if refusal.status != 409:  # A Stop came first.
                raise
