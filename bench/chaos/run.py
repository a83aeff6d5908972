"""One run: talk through the faults, let the site come to rest by itself, and read it back."""

import asyncio
import time
from collections import Counter
from contextlib import aclosing
from dataclasses import dataclass

from bench.chaos import faults
from bench.chaos.judge import Record, at_rest, view_difference
from bench.chaos.provider import Provider
from bench.chaos.talker import Talker
from bench.rig.client import Client
from bench.rig.provider import serving
from bench.rig.site import Site

REST_SECONDS = 180  # A thread that is still running this long after the last message is wedged.
CATCH_UP_SECONDS = 15
WATCHED = 5  # Every fifth thread has a viewer.
# The watchdog would end a wedged round in a named error, and so hide it.
NO_WATCHDOG = {"MESH_STALL_SECONDS": "86400", "MESH_ROUND_SECONDS": "86400"}


@dataclass(frozen=True)
class Run:
    faults: Counter[str]
    fault_seconds: float
    records: list[Record]
    interrupted: int
    server_errors: int
    logs: str


async def run(mode: str, fault_count: int, thread_count: int, seed: int) -> Run:
    provider = Provider()
    async with serving(provider.complete) as env:
        with Site(mode, env | NO_WATCHDOG, webs=2, workers=3) as site:
            async with aclosing(Client(site.urls, *site.accounts(1))) as client:
                talkers = [Talker(f"{seed}-{n}", client, provider) for n in range(thread_count)]
                await asyncio.gather(*(talker.say() for talker in talkers))
                async with asyncio.TaskGroup() as tasks:
                    viewers = [tasks.create_task(talker.watch()) for talker in talkers[::WATCHED]]
                    enough, began = asyncio.Event(), time.monotonic()
                    talking = [tasks.create_task(talker.talk(enough)) for talker in talkers]
                    done = await asyncio.to_thread(faults.inject, site, fault_count, seed)
                    seconds = time.monotonic() - began
                    enough.set()
                    await asyncio.wait(talking)
                    await _rest(client)
                    records = await asyncio.gather(*map(_caught_up, talkers))
                    for viewer in viewers:
                        viewer.cancel()
            return Run(
                done, seconds, records, provider.interrupted, client.server_errors, site.logs
            )


async def _rest(client: Client) -> None:
    for _ in range(REST_SECONDS):
        if all(map(at_rest, await client.listed("threads"))):
            return
        await asyncio.sleep(1)


async def _caught_up(talker: Talker) -> Record:
    for _ in range(CATCH_UP_SECONDS):
        if not view_difference(record := await talker.record()):
            break
        await asyncio.sleep(1)
    return record
