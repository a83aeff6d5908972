"""Measures recovery, Stop and a round's queries on real processes, against their targets."""

import argparse
import asyncio
import json
import random
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web

from bench.rig.client import Client
from bench.rig.provider import begin, send, serving
from bench.rig.site import MODES, Site

TAKEOVER_SECONDS = 5
STOP_MILLISECONDS = 100
LONG_THREAD = 2000
TOKENS_PER_SECOND = 50
PATIENCE_SECONDS = 900

Result = tuple[bool, str]  # Whether the target was met, and the figures.


@dataclass
class Provider:
    """The prompt "NAME TOKENS SECONDS" gets that many tokens, then that long a silence.

    Each token is the number of the request for that prompt, so a viewer can tell attempts apart.
    """

    asked: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))
    closed: defaultdict[str, asyncio.Future[float]] = field(
        default_factory=lambda: defaultdict(asyncio.Future)
    )
    open: int = 0
    most_open: int = 0

    async def complete(self, request: web.Request) -> web.StreamResponse:
        prompt = (await request.json())["messages"][-1]["content"]
        _, tokens, silence = prompt.split()
        self.asked[prompt] += 1
        token, response = f"{self.asked[prompt]} ", await begin(request)
        self.open += 1
        self.most_open = max(self.most_open, self.open)
        try:
            for _ in range(int(tokens)):
                await send(response, content=token)
                await asyncio.sleep(1 / TOKENS_PER_SECOND)
            await asyncio.sleep(float(silence))
            await send(response, "stop")
        except (asyncio.CancelledError, ConnectionError):
            if not self.closed[prompt].done():
                self.closed[prompt].set_result(time.monotonic())
        self.open -= 1
        return response


@dataclass
class Bench:
    site: Site
    client: Client
    provider: Provider

    async def start(self, prompt: str) -> str:
        return str((await self.client.call("POST", "threads", text=prompt))["path"])

    async def streams(self, path: str, attempt: int = 1) -> float:
        """When a viewer first holds text of that attempt, or of a later one."""
        async for thread in self.client.follow(path):
            answers = (m for m in thread["messages"].values() if m["role"] == "assistant")
            if any(int(m["text"].partition(" ")[0] or 0) >= attempt for m in answers):
                break
        return time.monotonic()

    async def outcome(self, path: str) -> str:
        async for thread in self.client.follow(path):
            if thread["status"] == "idle":
                break
        return str([*thread["messages"].values()][-1]["status"])


@asynccontextmanager
async def fresh(mode: str, workers: int = 1) -> AsyncIterator[Bench]:
    provider = Provider()
    async with asyncio.timeout(PATIENCE_SECONDS), serving(provider.complete) as env:
        # This provider answers only the prompts below.
        with Site(mode, env | {"MESH_TITLES": "off"}, workers=workers) as site:
            async with aclosing(Client(site.urls, *site.accounts(1))) as client:
                yield Bench(site, client, provider)


async def takeover(rounds: int, kills: int) -> Result:
    """From kill -9 of the worker that has all the rounds, until the last of them streams again."""
    took = []
    async with fresh("cluster") as bench:
        for kill in range(kills):
            holder = bench.site.workers[-1]
            paths = [await bench.start(f"{kill}-{n} 1000000 0") for n in range(rounds)]
            await asyncio.gather(*map(bench.streams, paths))
            again = asyncio.gather(*(bench.streams(path, attempt=2) for path in paths))
            await asyncio.to_thread(bench.site.add_worker)
            await asyncio.sleep(2 + random.random())  # Anywhere between two renewals.
            assert not again.done(), "The rounds moved before the kill."
            killed = time.monotonic()
            holder.kill()
            took.append(max(await again) - killed)
            for path in paths:
                await bench.client.call("DELETE", f"threads/{path}")
    figures = f"median {statistics.median(took):.2f} s, worst {max(took):.2f} s of {kills} kills"
    return max(took) <= TAKEOVER_SECONDS, (
        f"kill -9 until all {rounds} rounds stream again: {figures} (target {TAKEOVER_SECONDS} s)"
    )


async def full_load(mode: str, rounds: int) -> Result:
    """A round that was taken over asks its model a second time."""
    async with fresh(mode, workers=2) as bench:

        async def converse(number: int) -> str:
            return await bench.outcome(await bench.start(f"{number} {20 * TOKENS_PER_SECOND} 0"))

        completed = (await asyncio.gather(*map(converse, range(rounds)))).count("completed")
    takeovers = sum(count - 1 for count in bench.provider.asked.values())
    return takeovers == 0 and completed == rounds, (
        f"takeovers with no fault: {takeovers} (target 0); {completed} of {rounds} watched rounds "
        f"completed, up to {bench.provider.most_open} at once"
    )


async def stop(mode: str, stops: int, *, silent: bool) -> Result:
    """From before the request is sent until the provider sees its connection closed."""
    took = []
    async with fresh(mode, workers=2) as bench:
        for number in range(stops):
            prompt = f"{number} 1 3600" if silent else f"{number} 1000000 0"
            await bench.streams(path := await bench.start(prompt))
            await asyncio.sleep(0.1 + random.random() / 10)  # Anywhere between two ticks.
            asked = time.monotonic()
            await bench.client.call("POST", f"threads/{path}/-/stop")
            took.append(1000 * (await bench.provider.closed[prompt] - asked))
    figures = f"median {statistics.median(took):.0f} ms, worst {max(took):.0f} ms of {stops}"
    return max(took) <= STOP_MILLISECONDS, (
        f"Stop of a {'silent' if silent else 'streaming'} round: {figures} "
        f"(target {STOP_MILLISECONDS} ms)"
    )


async def queries(mode: str) -> Result:
    # One token and a pause make exactly one tick, however busy the machine is.
    count = f"from bench.rig.queries import *; print(of_rounds('count 1 0.5', 2, {LONG_THREAD}))"
    async with fresh(mode) as bench:
        bench.site.workers[0].stop()
        shell = await asyncio.to_thread(bench.site.manage, "shell", "-v", "0", "-c", count)
    short, long = json.loads(shell.stdout)
    return short == long, (
        f"queries of a round: {short} after 2 messages, {long} after {LONG_THREAD} (target: equal)"
    )


async def measure(mode: str, options: argparse.Namespace) -> AsyncIterator[Result]:
    if mode == "cluster":
        yield await takeover(options.rounds, options.kills)
    yield await full_load(mode, options.load)
    for silent in (False, True):
        yield await stop(mode, options.stops, silent=silent)
    yield await queries(mode)


async def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m bench.recovery", description=__doc__)
    parser.add_argument("--mode", choices=MODES, help="both, unless given")
    parser.add_argument("--rounds", type=int, default=50, help="on the worker that is killed")
    parser.add_argument("--kills", type=int, default=5)
    parser.add_argument("--load", type=int, default=400, help="rounds of the run with no fault")
    parser.add_argument("--stops", type=int, default=30)
    options, all_met = parser.parse_args(), True
    for mode in [options.mode] if options.mode else MODES:
        async for met, figures in measure(mode, options):
            print(f"{'met' if met else 'MISSED':6} {mode:8} {figures}", flush=True)
            all_met &= met
    return all_met


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(main()) else 1)
