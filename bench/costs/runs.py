"""Runs that differ in one thing each, on one web process and one worker."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from typing import NamedTuple

from bench.costs.meters import Amounts, Meters
from bench.rig import tab
from bench.rig.plans import Plan, Provider
from bench.rig.processes import MANY_FILES, limit_files
from bench.rig.provider import serving
from bench.rig.site import Account, Site

TABS, ROUNDS, STREAMS = 1000, 250, 40
SHORT = Plan(tokens=3, rate=0.2)  # Slow, so that all are in flight at once and their memory shows.
LONG = Plan(tokens=600)
PATIENCE_SECONDS = 600
QUIET_SECONDS, SETTLE_SECONDS, ROUNDS_A_SECOND = 10, 1, 25


class Costs(NamedTuple):
    work: dict[str, Amounts]  # By unit, as the next two.
    memory: dict[str, Amounts]
    stored_bytes: dict[str, float]
    connections: dict[str, int]  # To PostgreSQL, of one process.


class Spent(NamedTuple):
    work: Amounts
    seconds: float
    memory: Amounts  # The most that it grew by.


class Bench:
    def __init__(self, site: Site, meters: Meters, provider: Provider) -> None:
        self._site, self._meters, self._provider = site, meters, provider
        self._accounts, self._asked = site.accounts(TABS), 0
        self._tabs: dict[tab.Tab, str] = {}  # With the composer that each was opened at.

    async def costs(self) -> Costs:
        async with self._open(self._accounts[:20]):
            await self._ask(Plan())  # Warm-up.
        quiet = await self._spend(asyncio.sleep(QUIET_SECONDS))
        rest, bare = quiet.work / quiet.seconds, self._meters.memory()
        async with AsyncExitStack() as stack:
            opening = await self._spend(stack.enter_async_context(self._open(self._accounts)))
            quiet = await self._spend(asyncio.sleep(QUIET_SECONDS))
            idle = (quiet.work / quiet.seconds - rest) / TABS
            page = (opening.work - (rest + idle * (TABS / 2)) * opening.seconds) / TABS
            # While the tabs stay open, so that no round gets the memory that they would free.
            stored, background = [self._meters.stored_bytes()], rest + idle * TABS
            short = await self._spend(self._ask(SHORT, ROUNDS))
            stored.append(self._meters.stored_bytes())
            connections = self._meters.connections()
        round = (short.work - background * short.seconds) / ROUNDS
        per_token = []
        for watched in (False, True):
            async with self._open(self._accounts[:STREAMS]):
                long = await self._spend(self._ask(LONG, watched=watched))
            work = (long.work - (rest + idle * STREAMS) * long.seconds) / STREAMS - round
            per_token.append(work / (LONG.tokens - SHORT.tokens))
        a_round = (stored[1] - stored[0]) / ROUNDS
        a_long_one = (self._meters.stored_bytes() - stored[1]) / (2 * STREAMS)
        return Costs(
            {
                "round": round,
                "token": per_token[0],
                "watched token": per_token[1] - per_token[0],
                "page": page,
                "idle second": idle,
                "rest second": rest,
            },
            {"page": opening.memory / TABS, "round": short.memory / ROUNDS, "rest second": bare},
            {"round": a_round, "token": (a_long_one - a_round) / (LONG.tokens - SHORT.tokens)},
            connections,
        )

    @asynccontextmanager
    async def _open(self, accounts: Sequence[Account]) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for account in accounts:
                page = await stack.enter_async_context(tab.opened(self._site.url, account))
                self._tabs[page] = page.path
                stack.callback(asyncio.create_task(page.read_on()).cancel)
            yield
        self._tabs.clear()

    async def _ask(self, plan: Plan, count: int | None = None, *, watched: bool = True) -> None:
        """From each tab in turn. Returns when all have completed."""
        for page, composer in [*self._tabs.items()][:count]:
            await page.send(plan.prompt)
            if not watched:
                await page.command("watch", path=composer)
            self._asked += 1
            await asyncio.sleep(1 / ROUNDS_A_SECOND)
        async with asyncio.timeout(PATIENCE_SECONDS):
            while self._provider.streaming or self._meters.answers() < self._asked:  # noqa: ASYNC110
                await asyncio.sleep(0.5)

    async def _spend(self, doing: Awaitable[object]) -> Spent:
        await asyncio.sleep(SETTLE_SECONDS)
        began, work, memory = time.monotonic(), self._meters.work(), [self._meters.memory()]
        task = asyncio.ensure_future(doing)
        while not (await asyncio.wait([task], timeout=2))[0]:
            memory.append(self._meters.memory())
        task.result()
        await asyncio.sleep(SETTLE_SECONDS)  # For the titles.
        memory.append(self._meters.memory())
        most = Amounts({part: max(each[part] for each in memory) for part in memory[0]})
        return Spent(self._meters.work() - work, time.monotonic() - began, most - memory[0])


async def measure() -> Costs:
    limit_files(MANY_FILES)
    provider = Provider()
    async with serving(provider.complete) as env:
        with Site("cluster", env) as site, closing(Meters(site)) as meters:
            return await Bench(site, meters, provider).costs()
