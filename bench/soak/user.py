"""One account, with the ways in that its habits take."""

import asyncio
import random
import secrets
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager
from typing import Any

import aiohttp

from bench.rig import tab
from bench.rig.plans import Plan
from bench.rig.processes import HOST
from bench.rig.site import Account, Site
from nodes.patches import Json

PASSWORD = "soaking wet and cold"


class User:
    def __init__(self, site: Site, account: Account, sockets: ExitStack) -> None:
        self.name, self._site, self._account, self._sockets = account.name, site, account, sockets
        self.http = aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {account.token}"}, raise_for_status=_refused
        )

    @property
    def url(self) -> str:
        return random.choice(self._site.urls)

    def new_path(self) -> str:
        return f"{self.name}/{secrets.token_hex(6)}"

    def tab(self, thread: str = "") -> AbstractAsyncContextManager[tab.Tab]:
        return tab.opened(self.url, self._account, thread)

    def browser(self) -> aiohttp.ClientSession:
        return tab.browser(self.url, self._account)

    async def api(self, method: str, address: str, data: bytes | None = None, **body: Any) -> Any:
        url = f"{self.url}/api/v1/{address}"
        async with self.http.request(method, url, data=data, json=body or None) as response:
            return await response.json(content_type=None)

    @asynccontextmanager
    async def thread(self, plan: Plan, wait: int = 120) -> AsyncIterator[Json]:
        """Started through the API, and deleted afterwards."""
        thread = await self.api("POST", f"threads?wait={wait}", text=plan.prompt)
        yield thread
        await self.api("DELETE", f"threads/{thread['path']}")

    async def purge(self, path: str) -> None:
        """Delete for good what lies in the bin."""
        [entry] = [e for e in (await self.api("GET", "bin"))["results"] if e["path"] == path]
        await self.api("DELETE", f"bin/{entry['id']}")

    async def stall(self, address: str, *headers: str) -> None:
        """Ask for `address` on a slow line, read none of it, and never hang up."""
        line = self._sockets.enter_context(tab.slow_line())
        line.setblocking(False)
        loop, port = asyncio.get_running_loop(), random.choice(self._site.ports)
        await loop.sock_connect(line, (HOST, port))
        head = [
            f"GET {address} HTTP/1.1",
            f"Host: {HOST}:{port}",
            f"Origin: http://{HOST}:{port}",
            f"Authorization: Bearer {self._account.token}",
            f"Cookie: sessionid={self._account.session}",
        ]
        await loop.sock_sendall(line, "\r\n".join([*head, *headers, "", ""]).encode())
        status = await loop.sock_recv(line, len("HTTP/1.1 200"))
        assert status.endswith((b"200", b"101")), status


async def _refused(response: aiohttp.ClientResponse) -> None:
    if not response.ok:
        raise RuntimeError(f"{response.status} {await response.text()}"[:300])
