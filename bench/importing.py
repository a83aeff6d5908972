"""Uploads a made-up ChatGPT export to a site, and times its import while chats keep streaming."""

import argparse
import asyncio
import json
import os
import random
import statistics
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import aclosing, suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import aiohttp
import psutil
from aiohttp import web

from bench.rig import provider
from bench.rig.client import Client
from bench.rig.processes import until
from bench.rig.site import MODES, Account, Site
from bench.vocabulary import text
from nodes.patches import Json

TARGET_RATE = 5000  # Messages a second.
TARGET_MEGABYTES = 300
TARGET_PAUSE = 1.0  # Seconds between two pieces of an answer.
SLICE = 4 * 2**20


def conversations(chance: random.Random) -> Iterator[tuple[int, Json]]:
    """Each with its number of messages. One in twenty answers was tried again."""
    marks = chance.choices(["", ",", ".", ".\n\n"], [24, 3, 2, 1], k=1_000_000)
    prose = [
        word + mark for word, mark in zip(text(chance, len(marks)).split(), marks, strict=True)
    ]

    def node(parent: str | None, role: str, words: float, at: float) -> Json:
        key, start = str(uuid.UUID(int=chance.getrandbits(128))), chance.randrange(len(prose))
        message = {
            "id": key,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": at,
            "update_time": None,
            "content": {
                "content_type": "text",
                "parts": [" ".join(prose[start : start + 1 + int(words)])],
            },
            "status": "finished_successfully",
            "end_turn": role == "assistant" or None,
            "weight": 1.0,
            "metadata": {"request_id": key, "model_slug": "gpt-4o", "citations": []},
            "recipient": "all",
            "channel": None,
        }
        return {"id": key, "message": message, "parent": parent, "children": []}

    while True:
        at = chance.uniform(1.68e9, 1.76e9)
        nodes = [last := node(None, "system", 0, at)]
        for turn in range(1 + int(chance.expovariate(1 / 8))):
            nodes.append(asked := node(last["id"], "user", chance.lognormvariate(3, 1), at + turn))
            for _ in range(1 + (chance.random() < 0.05)):
                last = node(asked["id"], "assistant", chance.lognormvariate(5.2, 0.7), at + turn)
                nodes.append(last)
        whole = {"id": nodes[0]["id"], "title": text(chance, 4), "create_time": at}
        mapping = {each["id"]: each for each in nodes}
        yield len(nodes) - 1, whole | {"current_node": last["id"], "mapping": mapping}


def write_export(path: Path, megabytes: float) -> int:
    """A zip whose one JSON file has that size. Gives the number of messages."""
    messages = size = 0
    with (
        ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w") as file,
    ):
        for count, conversation in conversations(random.Random(1)):
            size += file.write(f"{',' if size else '['}{json.dumps(conversation)}".encode())
            messages += count
            if size >= megabytes * 10**6:
                break
        file.write(b"]")
    return messages


async def complete(request: web.Request) -> web.StreamResponse:
    response = await provider.begin(request)
    for _ in range(150):
        await provider.send(response, content="word ")
        await asyncio.sleep(0.02)
    await provider.send(response, "stop")
    return response


async def keep_chatting(client: Client, pauses: list[float], endings: list[str]) -> None:
    """Notes the wait for each piece of an answer, the first and one that never comes included."""
    try:
        while True:
            since, seen = time.monotonic(), ""
            thread = await client.call("POST", "threads", text="Go on", name="Chat")
            async with aclosing(client.follow(thread["path"])) as states:
                async for state in states:
                    answer = [*state["messages"].values()][-1]
                    if answer["role"] == "assistant" and answer["text"] != seen:
                        pauses.append(time.monotonic() - since)
                        since, seen = time.monotonic(), answer["text"]
                    if answer["role"] == "assistant" and answer["status"] != "streaming":
                        endings.append(answer["status"])
                        break
    except asyncio.CancelledError:
        pauses.append(time.monotonic() - since)


async def upload(url: str, account: Account, path: Path) -> int:
    headers = {"Authorization": f"Bearer {account.token}"}
    async with aiohttp.ClientSession(url, headers=headers, raise_for_status=True) as http:
        with path.open("rb") as file:
            query = {"name": path.name, "size": str(os.fstat(file.fileno()).st_size)}
            job = await (await http.post("/api/v1/imports", params=query)).json()
            while data := file.read(SLICE):
                address = f"/api/v1/imports/{job['id']}?offset={job['received']}"
                job = await (await http.patch(address, data=data)).json()
    return int(job["id"])


def megabytes(site: Site) -> tuple[float, float]:
    """Of the import's process, and of the largest of the site's own."""
    own = [psutil.Process(each.pid) for each in {*site.webs, *site.workers}]
    children = 0
    with suppress(psutil.NoSuchProcess):
        children = sum(child.memory_info().rss for each in own for child in each.children())
    return children / 10**6, max(each.memory_info().rss for each in own) / 10**6


async def measure(site: Site, path: Path, messages: int, chats: int) -> bool:
    mover, talker = await asyncio.to_thread(site.accounts, 2)
    pauses: list[float] = []
    endings: list[str] = []
    async with (
        aclosing(Client(site.urls, talker)) as chat,
        aclosing(Client(site.urls, mover)) as api,
    ):
        talking = [asyncio.create_task(keep_chatting(chat, pauses, endings)) for _ in range(chats)]
        # The first round of a process is slow with imports.
        await asyncio.to_thread(until, lambda: len(endings) >= chats, 120)
        pauses.clear()
        began = time.monotonic()
        address = f"imports/{await upload(site.url, mover, path)}"
        uploaded, memory = time.monotonic(), [megabytes(site)]
        while (job := await api.call("GET", address))["status"] in ("queued", "running"):
            memory.append(megabytes(site))
            await asyncio.sleep(0.25)
        seconds = time.monotonic() - uploaded
        for task in talking:
            task.cancel()
        await asyncio.gather(*talking)  # Raises what ended one early.
    importer, server = map(max, zip(*memory, strict=True))
    whole = job["status"] == "finished" and job["report"]["messages"] == messages
    rate, longest = messages / seconds, max(pauses, default=0)
    typical, kept_up = statistics.median(pauses or [0]), set(endings) == {"completed"}
    results = {
        f"{job['report']['messages']} of {messages} messages, {job['status']}": whole,
        f"upload {uploaded - began:.1f} s, import {seconds:.1f} s, {rate:.0f} messages/s": (
            rate >= TARGET_RATE
        ),
        f"memory: import {importer:.0f} MB, server {server:.0f} MB": (
            max(importer, server) < TARGET_MEGABYTES
        ),
        f"{chats} chats: a piece every {typical:.2f} s, at worst {longest:.2f} s": (
            kept_up and longest < TARGET_PAUSE
        ),
    }
    for line, met in results.items():
        print(f"{line:60} {'met' if met else 'MISSED'}")
    return all(results.values())


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=MODES, default=MODES[0])
    parser.add_argument("--megabytes", type=float, default=500, help="of JSON, before zipping")
    parser.add_argument("--chats", type=int, default=5, help="that stream meanwhile")
    options = parser.parse_args()

    async with provider.serving(complete) as env:
        with Site(options.mode, env) as site:
            messages = write_export(path := site.folder / "export.zip", options.megabytes)
            print(f"{options.mode}: {options.megabytes:g} MB, {messages} messages")
            return 0 if await measure(site, path, messages, options.chats) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
