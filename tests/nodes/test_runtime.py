import asyncio
import time

from nodes.live import runtime


def test_a_burst_of_brief_jobs_leaves_the_loop_its_turns():
    done = []

    def job():
        done.append(time.sleep(0.002))  # The work itself, and no wait for a state.

    async def burst():
        jobs = asyncio.gather(*(runtime.read(job) for _ in range(500)))
        await asyncio.sleep(0)
        before_the_next_turn = len(done)
        await jobs
        return before_the_next_turn

    assert asyncio.run_coroutine_threadsafe(burst(), runtime.loop()).result() < 400
    assert len(done) == 500
