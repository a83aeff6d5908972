"""MeshThreads as a target, with its default settings: every user signs in, and all is stored."""

import asyncio
import json
import secrets
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager

import aiohttp

from bench.load.provider import END, MODEL
from bench.load.target import Session, Target
from bench.rig.site import Account, Site
from bench.rig.tab import SETTLED, SHOWN


class Embedded(Target):
    name, mode = "MeshThreads embedded", "embedded"

    async def start(self) -> None:
        self._site = Site(self.mode, {"OPENAI_BASE_URL": self.provider_url, "MESH_MODEL": MODEL})
        await asyncio.to_thread(self.cleanup.enter_context, self._site)
        self.url, self.processes = self._site.url, self._site.processes
        self._accounts: list[Account] = []

    @asynccontextmanager
    async def connect(self, user: int) -> AsyncIterator[Session]:
        if user >= len(self._accounts):
            self._accounts += await asyncio.to_thread(self._site.accounts, 100)
        account = self._accounts[user]
        headers = {"Cookie": f"sessionid={account.session}", "Origin": self.url}
        async with (
            aiohttp.ClientSession(self.url, headers=headers, raise_for_status=True) as http,
            http.ws_connect("/ws/chat", compress=15, max_msg_size=0) as socket,
        ):
            page = await (await http.get("/")).text()
            [(path, version)] = SHOWN.findall(page)
            watch = {"action": "watch", "ref": 1, "path": path, "version": int(version)}
            await socket.send_json(watch)
            answered: list[str] = []

            async def ask(prompt: str) -> AsyncGenerator[str, None]:
                if answered:  # As after "New chat". No target's page load is measured.
                    await socket.send_json(watch)
                message = {"message_id": secrets.token_hex(12), "text": prompt}
                await socket.send_json({"action": "send", "ref": 2, **message})
                thread = settled = None
                while not (thread and settled):
                    yield (frame := await socket.receive_str())
                    if frame.startswith('{"opened"'):
                        thread = json.loads(frame)["opened"]
                    elif frame.startswith(('{"code"', '{"ref":2,"code"')):
                        raise RuntimeError(frame)
                    settled = SETTLED.search(frame)
                answered.append(thread)

            await socket.receive_str()
            yield Session(ask)
            bearer = {"Authorization": f"Bearer {account.token}"}
            for thread in answered:
                stored = await http.get(f"/api/v1/threads/{thread}/-/messages", headers=bearer)
                answer = (await stored.json())["results"][-1]
                if answer["status"] != "completed" or not answer["text"].endswith(END):
                    raise RuntimeError(f"The answer of {thread} was not stored")


class Cluster(Embedded):
    """One Daphne, one worker and beat, with PostgreSQL and Redis counted too."""

    name, mode = "MeshThreads cluster", "cluster"
