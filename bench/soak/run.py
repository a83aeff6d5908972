"""One run: keep up every habit while sampling, then leave and let the site come to rest."""

import asyncio
import math
import random
import sys
import time
import traceback
from collections import Counter
from contextlib import AsyncExitStack, ExitStack

from bench.rig.plans import Provider
from bench.rig.provider import serving
from bench.rig.site import Site
from bench.soak.gauges import sample
from bench.soak.habits import HABITS, Habit
from bench.soak.judge import Run, left_over
from bench.soak.user import PASSWORD, User

USERS = 10
AT_ONCE = 3  # Of each habit, so that a slow machine gets less load and no backlog.
SAMPLE_SECONDS = 5
HABIT_SECONDS = 180
REST_SECONDS = 120  # Twice as long as the site bears with a client that does not read.


async def run(mode: str, seconds: float, pace: float) -> Run:
    async with serving(Provider().complete) as env, AsyncExitStack() as stack:
        site = Site(mode, env, webs=2, workers=2)
        (temporary := site.folder / "tmp").mkdir()
        site.env["TMPDIR"] = str(temporary)
        await asyncio.to_thread(stack.enter_context, site)
        stalled = stack.enter_context(ExitStack())
        users = [User(site, account, stalled) for account in site.accounts(USERS, PASSWORD)]
        result = Run(sample(site), done=Counter({habit.__name__: 0 for habit in HABITS}))
        until = time.monotonic() + seconds
        async with asyncio.TaskGroup() as tasks:

            async def keep_up(habit: Habit) -> None:
                room = asyncio.Semaphore(math.ceil(AT_ONCE * pace))
                while await room.acquire() and time.monotonic() < until:
                    task = tasks.create_task(_perform(habit, random.choice(users), result))
                    task.add_done_callback(lambda _: room.release())
                    pause = HABITS[habit] / pace * random.uniform(0.5, 1.5)
                    await asyncio.sleep(min(pause, until - time.monotonic()))

            for habit in HABITS:
                tasks.create_task(keep_up(habit))
            while time.monotonic() < until:
                result.samples.append(await asyncio.to_thread(sample, site))
                await asyncio.sleep(SAMPLE_SECONDS)
        for user in users:
            await user.http.close()
        for _ in range(REST_SECONDS // SAMPLE_SECONDS):
            await asyncio.sleep(SAMPLE_SECONDS)
            result.after = await asyncio.to_thread(sample, site)
            if not left_over(result):
                break
        result.logs = site.logs
        return result


async def _perform(habit: Habit, user: User, result: Run) -> None:
    try:
        async with asyncio.timeout(HABIT_SECONDS):
            await habit(user)
        result.done[habit.__name__] += 1
    except Exception:
        result.failed[habit.__name__] += 1
        if result.failed[habit.__name__] == 1:
            traceback.print_exc(file=sys.stderr)
