"""One run: talk through the faults, let the site come to rest by itself, and read it back."""

import asyncio
import time
from collections import Counter
from contextlib import aclosing
from dataclasses import dataclass

from bench.chaos import faults
from bench.chaos.answers import SPACE
from bench.chaos.approver import Approver
from bench.chaos.provider import Provider
from bench.chaos.records import Family, Record, at_rest, view_difference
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
    families: list[Family]
    decisions: list[bool]
    across_faults: int  # Approvals that a fault struck while they waited.
    interrupted: int
    server_errors: int
    logs: str


async def run(mode: str, fault_count: int, thread_count: int, seed: int) -> Run:
    provider, enough, done = Provider(), asyncio.Event(), list[str]()
    async with serving(provider.complete) as env:
        with Site(mode, env | NO_WATCHDOG, webs=2, workers=3) as site:
            async with aclosing(Client(site.urls, *site.accounts(1))) as client:
                await client.call("PUT", f"nodes/{SPACE}", node_type="Space")
                talkers = [Talker(f"{seed}-{n}", client, provider) for n in range(thread_count)]
                await asyncio.gather(*(talker.begin() for talker in talkers))
                approver = Approver(client, done, enough)
                async with asyncio.TaskGroup() as tasks:
                    endless = [tasks.create_task(talker.watch()) for talker in talkers[::WATCHED]]
                    endless.append(tasks.create_task(approver.attend()))
                    talking = [tasks.create_task(talker.talk(enough)) for talker in talkers]
                    began = time.monotonic()
                    await asyncio.to_thread(faults.inject, site, fault_count, seed, done)
                    seconds = time.monotonic() - began
                    enough.set()
                    await asyncio.wait(talking)
                    await _rest(client)
                    records = await asyncio.gather(*map(_caught_up, talkers))
                    for task in endless:
                        task.cancel()
                binned = [entry["path"] for entry in await client.listed("bin")]
                approved = {path for path, yes in approver.decisions.items() if yes}
                pairs = zip(talkers, records, strict=True)
                families = [await talker.family(own, binned, approved) for talker, own in pairs]
            return Run(
                Counter(done),
                seconds,
                families,
                [*approver.decisions.values()],
                approver.across_faults,
                provider.interrupted,
                client.server_errors,
                site.logs,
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
