"""A program that uses the public API, and tries again on any web process until it is answered."""

import asyncio
import json
import random
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from typing import Any

import aiohttp

from bench.rig.site import Account
from nodes import patches
from nodes.patches import Json

RETRY_SECONDS = 0.5
PATIENCE_SECONDS = 180


class Refused(RuntimeError):
    def __init__(self, status: int, request: str, reply: str) -> None:
        super().__init__(f"{request}: {reply}")
        self.status = status


class Client:
    def __init__(self, urls: Sequence[str], account: Account) -> None:
        self._urls = urls
        self.server_errors = 0  # An outage is a 503. A 500 is a fault of the site's own.
        self._http = aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {account.token}"},
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(sock_read=30),
        )

    async def aclose(self) -> None:
        await self._http.close()

    async def call(self, method: str, address: str, **body: object) -> Any:
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                with suppress(aiohttp.ClientError):
                    async with self._http.request(
                        method, self._url(address), json=body or None
                    ) as response:
                        if response.ok:
                            return await response.json(content_type=None)
                        if response.status < 500:
                            raise Refused(response.status, address, await response.text())
                        self.server_errors += response.status != 503
                await asyncio.sleep(RETRY_SECONDS)

    async def listed(self, address: str, query: str = "") -> list[Json]:
        page = await self.call("GET", f"{address}?limit=500{query and '&q='}{query}")
        rows: list[Json] = page["results"]
        while page["next"]:
            page = await self.call("GET", page["next"].partition("/api/v1/")[2])
            rows += page["results"]
        return rows

    async def follow(self, path: str) -> AsyncGenerator[Json, None]:
        """The thread as a viewer holds it, after each event of its stream."""
        document: Json = {}
        while True:
            with suppress(aiohttp.ClientError):
                url = self._url(f"threads/{path}/-/events")
                async with self._http.get(url, read_bufsize=2**24, raise_for_status=True) as stream:
                    async for line in stream.content:
                        if line.startswith(b"event: "):
                            name = line[7:].strip().decode()
                        elif line.startswith(b"data: ") and line.endswith(b"\n"):
                            yield (document := applied(document, name, json.loads(line[6:])))
            await asyncio.sleep(RETRY_SECONDS)

    def _url(self, address: str) -> str:
        return f"{random.choice(self._urls)}/api/v1/{address}"


def applied(document: Json, event: str, data: Json) -> Json:
    if event == "snapshot":
        return data
    if event == "append":
        held = document["messages"][data["id"]][data["field"]]
        text = held[: data["offset"]] + data["text"]
        data = {"messages": {data["id"]: {data["field"]: text}}}
    if event == "item":
        entries = {each["id"]: each for each in document["messages"][data["id"]][data["field"]]}
        entries[data["value"]["id"]] = data["value"]
        data = {"messages": {data["id"]: {data["field"]: [*entries.values()]}}}
    merged: Json = patches.apply(document, data)
    return merged
