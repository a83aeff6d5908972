"""Run one scenario against one target and reduce it to figures."""

import asyncio
import math
import re
import sys
import time
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass

from bench.load import provider
from bench.load.target import Session, Target
from bench.rig.usage import usage

# No word boundary before the stamp: in JSON it can follow the "n" of an escaped line break.
STAMP = re.compile(r"t(\d{13})(?!\d)")
WARM_UP = "tokens=3 rate=0"
ROUND_SECONDS = 120
CONNECT_SECONDS = 60
SETTLE_SECONDS = 1
SAMPLE_SECONDS = 0.25

Figures = dict[str, float]


@dataclass(frozen=True)
class Scenario:
    name: str
    users: int
    rounds_each: int
    tokens: int
    rate: int
    preamble: str = ""


@dataclass(frozen=True)
class Round:
    first_token_ms: float
    lags_ms: list[float]
    wire_bytes: int


async def play(session: Session, prompt: str) -> Round:
    """Ask once and time what arrives. Raise unless the answer streams to its end."""
    sightings: dict[int, float] = {}
    size, complete = 0, False
    sent = time.time() * 1000
    async with asyncio.timeout(ROUND_SECONDS), aclosing(session.ask(prompt)) as frames:
        async for frame in frames:
            now = time.time() * 1000
            size += len(frame.encode())
            complete = complete or provider.END in frame
            for stamp in map(int, STAMP.findall(frame)):
                if int(sent) <= stamp <= now:
                    sightings.setdefault(stamp, now)
    if not (complete and sightings):
        raise RuntimeError("The answer was incomplete")
    lags = [seen - stamp for stamp, seen in sightings.items()]
    return Round(min(sightings.values()) - sent, lags, size)


async def converse(session: Session, scenario: Scenario) -> list[Round]:
    """Play one user's rounds. After a failure the rest are dropped, and count as failed."""
    rounds: list[Round] = []
    try:
        for _ in range(scenario.rounds_each):
            prompt = f"{scenario.preamble}tokens={scenario.tokens} rate={scenario.rate}"
            rounds.append(await play(session, prompt))
    except Exception as error:  # Any error of a target is a failed round.
        print(f"  failed round: {error!r}", file=sys.stderr)
    return rounds


async def measure(target: Target, scenario: Scenario) -> Figures:
    async with AsyncExitStack() as pages:
        sessions = []
        for user in range(scenario.users):
            async with asyncio.timeout(CONNECT_SECONDS):
                sessions.append(await pages.enter_async_context(target.connect(user)))
        await play(sessions[0], WARM_UP)
        await asyncio.sleep(SETTLE_SECONDS)

        samples = [usage(target.pids)]
        began = time.monotonic()
        everyone = asyncio.gather(*(converse(session, scenario) for session in sessions))
        try:
            while not (await asyncio.wait([everyone], timeout=SAMPLE_SECONDS))[0]:
                samples.append(usage(target.pids))
        finally:
            everyone.cancel()
        seconds = time.monotonic() - began
        await asyncio.sleep(SETTLE_SECONDS)  # Work done after the last frame counts too.
        samples.append(usage(target.pids))

    rounds = [played for conversation in everyone.result() for played in conversation]
    figures: Figures = {
        "failed_rounds": scenario.users * scenario.rounds_each - len(rounds),
        "peak_rss_mib": max(sample.rss_bytes for sample in samples) / 2**20,
    }
    if not rounds:
        return figures
    firsts = [played.first_token_ms for played in rounds]
    lags = [lag for played in rounds for lag in played.lags_ms]
    cpu_ms = (samples[-1].cpu_seconds - samples[0].cpu_seconds) * 1000
    answer_bytes = len("".join(provider.answer(scenario.tokens)).encode()) * len(rounds)
    return figures | {
        "first_token_p50_ms": percentile(firsts, 50),
        "first_token_p95_ms": percentile(firsts, 95),
        "lag_p50_ms": percentile(lags, 50),
        "lag_p95_ms": percentile(lags, 95),
        "cpu_ms_per_1000_tokens": cpu_ms * 1000 / (scenario.tokens * len(rounds)),
        "cpu_ms_per_round": cpu_ms / len(rounds),
        "rounds_per_s": len(rounds) / seconds,
        "wire_bytes_per_answer_byte": sum(played.wire_bytes for played in rounds) / answer_bytes,
    }


def percentile(values: list[float], percent: int) -> float:
    """The nearest-rank percentile."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]
