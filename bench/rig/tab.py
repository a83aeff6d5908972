"""A chat page without a browser: it is loaded, and uses its socket as the page's scripts do."""

import json
import re
import secrets
import socket
import struct
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp

from bench.rig.site import Account

SHOWN = re.compile(r'data-path="(.*?)" data-version="(\d+)"')
SETTLED = re.compile(r'class="answer" data-id="\w+" data-status="(completed|cancelled|error)"')


class Tab:
    def __init__(self, wire: aiohttp.ClientWebSocketResponse, path: str) -> None:
        self.path = path  # The composer's, until a chat has begun.
        self._wire = wire

    async def command(self, action: str, **fields: object) -> None:
        await self._wire.send_json({"action": action, "ref": action, **fields})

    async def send(self, text: str) -> None:
        await self.command("send", message_id=secrets.token_hex(12), text=text)

    async def frame(self) -> str:
        """The next one. Reading also answers the server's pings, so an idle tab must read too."""
        frame = await self._wire.receive_str()
        if frame.startswith("{"):
            data = json.loads(frame)
            if "code" in data:
                raise RuntimeError(frame)
            self.path = data.get("opened", self.path)
        return frame

    async def until(self, text: str) -> None:
        while text not in await self.frame():
            pass

    async def read_on(self) -> None:
        while True:
            await self.frame()

    async def settled(self) -> str:
        """Read until an answer ends, and give its status."""
        while not (found := SETTLED.search(await self.frame())):
            pass
        return found[1]

    def vanish(self) -> None:
        """Reset the connection, with no goodbye."""
        raw = self._wire.get_extra_info("socket")
        raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        raw.shutdown(socket.SHUT_RD)


def slow_line() -> socket.socket:
    """Little fits into it. An ordinary one on loopback takes megabytes that nobody reads."""
    line = socket.socket()
    line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1000)
    return line


def browser(url: str, account: Account) -> aiohttp.ClientSession:
    headers = {"Cookie": f"sessionid={account.session}", "Origin": url}
    connector = aiohttp.TCPConnector(limit=0)
    return aiohttp.ClientSession(url, headers=headers, connector=connector, raise_for_status=True)


@asynccontextmanager
async def opened(url: str, account: Account, thread: str = "") -> AsyncIterator[Tab]:
    """The page of `thread`, or of a new chat."""
    async with browser(url, account) as http:
        page = await (await http.get(f"/chat/{thread}" if thread else "/")).text()
        path, version = SHOWN.findall(page)[0]
        async with http.ws_connect("/ws/chat", compress=15, max_msg_size=0) as wire:
            tab = Tab(wire, path)
            await tab.command("watch", path=path, version=int(version))
            await tab.until('"ref":"watch"')
            yield tab
