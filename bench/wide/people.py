"""A user at each of the site's interfaces. Nothing is compressed, so what is read was sent."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import aiohttp

from bench.rig.client import Refused
from bench.rig.site import Account
from nodes.patches import Json

_CSRF = "c" * 32


def session(url: str) -> aiohttp.ClientSession:
    """For all the people of one site."""
    accepted = {"Accept": "application/json, text/event-stream, */*", "Accept-Encoding": "identity"}
    return aiohttp.ClientSession(
        url,
        headers={"Origin": url, **accepted},
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
    )


class Person:
    def __init__(
        self, http: aiohttp.ClientSession, account: Account, count: Callable[[int], None]
    ) -> None:
        self.name, self._http, self._count = account.name, http, count
        self._program = {"Authorization": f"Bearer {account.token}"}
        cookies = f"sessionid={account.session}; csrftoken={_CSRF}"
        self._browser = {"Cookie": cookies, "X-CSRFToken": _CSRF}

    def chat(self, number: int) -> str:
        """The path of one that the site was filled with."""
        return f"{self.name}/_Thread/chat-{number}"

    async def fetch(self, address: str, method: str = "GET", **options: Any) -> bytes:
        is_api = address.startswith(("/api/", "/v1/", "/mcp"))
        headers = self._program if is_api else self._browser
        async with self._http.request(method, address, headers=headers, **options) as response:
            self._count(len(body := await response.read()))
            if not response.ok:
                raise Refused(response.status, address, body[:300].decode())
            assert not response.url.path.endswith("/login"), "It led to the sign-in page"
            return body

    async def api(self, method: str, address: str, **body: object) -> Any:
        return json.loads(await self.fetch(f"/api/v1/{address}", method, json=body or None) or "{}")

    async def mcp(self, tool: str, **arguments: object) -> str:
        call = {"method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        reply = await self.fetch("/mcp", "POST", json={"jsonrpc": "2.0", "id": 1, **call})
        result = json.loads(reply)["result"]
        assert not result.get("isError"), result
        return str(result["content"][0]["text"])

    async def events(self, address: str, **body: object) -> AsyncGenerator[tuple[str, Json], None]:
        """The name and the data of each event. With a `body` the request is a POST."""
        options: Json = {"headers": self._program, "json": body or None, "read_bufsize": 2**26}
        async with self._http.request("POST" if body else "GET", address, **options) as stream:
            stream.raise_for_status()
            name = ""
            async for line in stream.content:
                self._count(len(line))
                if line.startswith(b"event: "):
                    name = line[7:].strip().decode()
                elif line.startswith(b"data: {"):
                    yield name, json.loads(line[6:])

    @asynccontextmanager
    async def socket(self, address: str) -> AsyncIterator["Tab"]:
        async with self._http.ws_connect(address, headers=self._browser, max_msg_size=0) as socket:
            tab = Tab(socket, self._count)
            reading = asyncio.create_task(tab.read())
            try:
                yield tab
            finally:
                reading.cancel()
                await asyncio.wait([reading])

    @asynccontextmanager
    async def watching(self, path: str) -> AsyncIterator["Tab"]:
        async with self.socket("/ws/chat") as tab:
            await tab.command("watch", path=path)
            await tab.until('id="conversation"')
            yield tab


class Tab:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse, count: Callable[[int], None]):
        self._socket, self._count = socket, count
        self._frames: asyncio.Queue[str | None] = asyncio.Queue()

    async def read(self) -> None:
        """All the time, as a browser does: only a socket that is read answers the site's pings."""
        async for message in self._socket:
            self._frames.put_nowait(str(message.data))
        self._frames.put_nowait(None)

    async def command(self, action: str, **fields: object) -> None:
        await self._socket.send_json({"action": action, **fields})

    async def until(self, *wanted: str) -> str:
        """All frames up to the one by which each of `wanted` has come, in that order."""
        frames, left = [], [*wanted]
        while left:
            frame = await self._frames.get()
            assert frame is not None, "The site closed the socket"
            frames.append(frame)
            self._count(len(frame.encode()))
            assert not frame.startswith('{"ref":null,"code"'), frame
            while left and left[0] in frame:
                del left[0]
        return "".join(frames)

    async def begun(self) -> str:
        """The id of the next answer."""
        frames = await self.until('data-status="streaming"')
        return str(re.findall(r'data-id="(\w+)" data-status="streaming"', frames)[-1])

    async def completed(self, answer: str) -> str:
        return await self.until(f'data-id="{answer}" data-status="completed"')
