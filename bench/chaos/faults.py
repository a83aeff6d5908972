"""The faults, and when they strike. Each lasts until its victim is back at work."""

import random
import signal
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from bench.rig.processes import Process
from bench.rig.site import Site

FROZEN_SECONDS = 4.5, 6  # Past a lease, and the second that it takes to notice.
DOWN_SECONDS = 0, 1.5
GAP_SECONDS = 1  # The mean wait for the next fault, once it has a victim.


class Fault(NamedTuple):
    name: str
    weight: int
    victims: list[Process]
    strike: Callable[[Process, random.Random], None]


def kill(process: Process, dice: random.Random) -> None:
    process.kill()
    process.start()


def freeze(process: Process, dice: random.Random) -> None:
    process.send(signal.SIGSTOP)
    time.sleep(dice.uniform(*FROZEN_SECONDS))
    process.send(signal.SIGCONT)


def restart(*signals: signal.Signals) -> Callable[[Process, random.Random], None]:
    def strike(process: Process, dice: random.Random) -> None:
        process.stop(dice.choice(signals))
        time.sleep(dice.uniform(*DOWN_SECONDS))
        process.start()

    return strike


def faults_of(site: Site) -> list[Fault]:
    if site.mode == "embedded":
        return [Fault("kill -9 of the process", 1, site.webs, kill)]
    fast_or_crash = restart(signal.SIGINT, signal.SIGQUIT)
    return [
        Fault("kill -9 of a worker", 4, site.workers, kill),
        Fault("kill -9 of a web process", 3, site.webs, kill),
        Fault("kill -9 of beat", 2, [site.beat], kill),
        Fault("SIGSTOP and SIGCONT of a worker", 4, site.workers, freeze),
        Fault("Redis restarted empty", 4, [site.redis.process], restart(signal.SIGKILL)),
        Fault("PostgreSQL restarted", 3, [site.postgres.process], fast_or_crash),
    ]


def inject(site: Site, count: int, seed: int, done: list[str]) -> None:
    """Faults overlap, but a process suffers one at a time. The seed fixes their order.

    Each is added to `done` as it strikes.
    """
    dice = random.Random(seed)
    suffering: dict[Future[None], Process] = {}

    def suffer(fault: Fault, victim: Process, own_dice: random.Random) -> None:
        if not victim.running:
            raise RuntimeError(f"{victim.log.name} ended by itself:\n{victim.output[-3000:]}")
        fault.strike(victim, own_dice)
        site.wait_for(victim)

    # Dealt from a deck, so that a short run has every kind too.
    deck = [fault for fault in faults_of(site) for _ in range(fault.weight)]
    plan = [fault for _ in range(0, count, len(deck)) for fault in dice.sample(deck, len(deck))]
    with ThreadPoolExecutor(len(site.processes)) as pool:
        for fault in plan[:count]:
            own_dice = random.Random(dice.random())
            while not (free := [p for p in fault.victims if p not in suffering.values()]):
                for over in wait(suffering, return_when=FIRST_COMPLETED).done:
                    over.result()
                    del suffering[over]
            time.sleep(own_dice.expovariate(1 / GAP_SECONDS))
            victim = own_dice.choice(free)
            suffering[pool.submit(suffer, fault, victim, own_dice)] = victim
            done.append(fault.name)
    for over in suffering:
        over.result()
