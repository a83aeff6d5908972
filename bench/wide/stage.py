"""What a case has at hand: a site that holds one scale's data, its people, and a meter."""

import asyncio
import json
import os
import random
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from typing import NamedTuple

from bench.rig.provider import serving
from bench.rig.site import Account, Site
from bench.rig.usage import usage
from bench.vocabulary import text
from bench.wide.people import Person, session
from bench.wide.provider import Provider


class Cost(NamedTuple):
    wall: float  # Seconds.
    cpu: float  # Seconds, of all the site's processes and of any command.
    bytes: float  # That its users were sent.


class Meter:
    def __init__(self, site: Site) -> None:
        self._pids, self._bytes = [process.pid for process in site.processes], 0
        self.restart()

    def count(self, received: int) -> None:
        self._bytes += received

    def restart(self) -> None:
        self._cpu, self._bytes, self._began = self._cpu_now(), 0, time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began

    def read(self) -> Cost:
        return Cost(self.seconds, self._cpu_now() - self._cpu, self._bytes)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For what a case must do, but is not about."""
        before = self.read()
        yield
        self.restart()
        self._cpu -= before.cpu
        self._began -= before.wall
        self._bytes = int(before.bytes)

    def _cpu_now(self) -> float:
        commands = os.times()
        return usage(self._pids).cpu_seconds + commands.children_user + commands.children_system


class Stage:
    def __init__(self, mode: str, seed: int, scale: int) -> None:
        self._mode, self._seed, self.scale = mode, seed, scale
        self.provider, self.chance = Provider(), random.Random(f"{seed} {scale}")

    async def open(self, cleanup: AsyncExitStack) -> None:
        env = await cleanup.enter_async_context(serving(self.provider.complete))
        self.site = Site(self._mode, env | {"MESH_TITLES": "off"})
        await asyncio.to_thread(cleanup.enter_context, self.site)
        script = f"from bench.wide.world import build; build({self._seed}, {self.scale})"
        accounts = json.loads(await self.manage("shell", "-v", "0", "-c", script))
        http = await cleanup.enter_async_context(session(self.site.url))
        self.meter = Meter(self.site)
        people = [Person(http, Account(*each), self.meter.count) for each in accounts]
        # The guest has grants on many paths. The crowd is also a group of that name.
        self.owner, self.guest, self.admin, *self.crowd = people
        await self.admin.mcp("start_thread", text=self.provider.prompt())  # Sets off lazy imports.

    def words(self, count: int) -> str:
        return text(self.chance, count)

    def new_name(self) -> str:
        return f"n{self.chance.getrandbits(48):x}"

    async def new_chat(self) -> str:
        """The path of a short one of the owner's."""
        with self.meter.paused():
            copy = await self.owner.api("POST", f"threads/{self.owner.chat(1)}/-/copy")
        return str(copy["path"])

    async def manage(self, *arguments: str, **settings: str) -> str:
        done = await asyncio.to_thread(self.site.manage, *arguments, seconds=None, env=settings)
        return done.stdout
