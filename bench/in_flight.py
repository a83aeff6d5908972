"""A thousand users send at once, and each watches an answer come at one token a second."""

import argparse
import asyncio
import sys
import time
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, field

from bench.rig import tab
from bench.rig.client import Client
from bench.rig.plans import START, Plan, Provider
from bench.rig.processes import MANY_FILES, limit_files
from bench.rig.provider import serving
from bench.rig.site import MODES, Account, Site
from bench.rig.usage import usage

MOST_MB = 600
USUAL_FILE_LIMIT = 1024  # The site starts with this one, and must raise it itself.
PATIENCE_SECONDS = 300


@dataclass
class Crowd:
    site: Site
    plan: Plan
    ready: asyncio.Barrier
    watching: int = 0  # Viewers who have seen their first token, and not yet their last.
    first_tokens: list[float] = field(default_factory=list)
    # So that pages open one after another, and answers are read back so.
    door: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(8))

    async def ask(self, account: Account) -> bool:
        """Whether the answer was seen to complete, and is stored letter for letter."""
        async with AsyncExitStack() as stack:
            async with self.door:
                page = await stack.enter_async_context(tab.opened(self.site.url, account))
            seeing = asyncio.create_task(self._see(page))
            await self.ready.wait()
            self._sent = time.monotonic()
            await page.send(self.plan.prompt)
            completed = await seeing
        async with self.door, aclosing(Client(self.site.urls, account)) as client:
            *_, answer = await client.listed(f"threads/{page.path}/-/messages")
        return completed and answer["text"] == "".join(self.plan.answer)

    async def _see(self, page: tab.Tab) -> bool:
        await page.until(START)
        self.first_tokens.append(time.monotonic() - self._sent)
        self.watching += 1
        status = await page.settled()
        self.watching -= 1
        return status == "completed"


async def measure(mode: str, rounds: int, tokens: int) -> bool:
    provider = Provider()
    async with serving(provider.complete) as env:
        limit_files(USUAL_FILE_LIMIT)
        with Site(mode, env) as site:
            limit_files(MANY_FILES)
            crowd = Crowd(site, Plan(tokens, rate=1), asyncio.Barrier(rounds))
            everyone = asyncio.gather(*map(crowd.ask, site.accounts(rounds)))
            pids, at_once, memory = [process.pid for process in site.processes], 0, 0
            async with asyncio.timeout(PATIENCE_SECONDS + tokens):
                while not (await asyncio.wait([everyone], timeout=0.5))[0]:
                    at_once = max(at_once, min(provider.streaming, crowd.watching))
                    memory = max(memory, usage(pids).rss_bytes)
            completed, cpu = sum(everyone.result()), usage(pids).cpu_seconds
            if completed < rounds:
                print(site.logs[-3000:], file=sys.stderr)
    print(f"At one moment, streaming at the provider and seen by their viewers: {at_once}")
    print(f"Completed, and stored letter for letter: {completed} of {rounds}")
    print(f"Peak RSS: {memory / 1e6:.0f} MB (target: under {MOST_MB})")
    print(f"Until the last had its first token: {max(crowd.first_tokens):.1f} s")
    print(f"The site's CPU, with its start and the page loads: {cpu:.0f} s")
    return at_once == completed == rounds and memory < MOST_MB * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.in_flight", description=__doc__)
    parser.add_argument("--mode", choices=MODES, default="embedded")
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--tokens", type=int, default=60)
    options = parser.parse_args()
    sys.exit(0 if asyncio.run(measure(options.mode, options.rounds, options.tokens)) else 1)


if __name__ == "__main__":
    main()
