"""Times every feature through every interface, at a usual size and at ten times that.

Exits with 1 if a result is wrong, or if CPU time or bytes grow faster than the work.
"""

import argparse
import asyncio
import re
import sys
from contextlib import AsyncExitStack

from bench.rig.processes import MANY_FILES, limit_files
from bench.rig.site import MODES
from bench.wide import cases as cases
from bench.wide import report
from bench.wide.case import CASES, Case
from bench.wide.sizes import SCALES
from bench.wide.stage import Cost, Meter, Stage

SHORTEST_SECONDS = 0.25  # The system counts CPU time in hundredths of a second.
LONG_SECONDS = 1  # A run of this length needs no other to warm the site up.
PATIENCE_SECONDS = 180


async def measure(case: Case, stage: Stage) -> Cost:
    """The mean of as many runs as fill the shortest time."""
    size, runs = case.size.at(stage.scale), 1
    async with asyncio.timeout(PATIENCE_SECONDS):
        stage.meter.restart()
        await case.run(stage, size)
        if stage.meter.seconds < LONG_SECONDS:
            stage.meter.restart()
            await case.run(stage, size)
        while not _is_enough(stage.meter):
            await case.run(stage, size)
            runs += 1
    return Cost(*(total / runs for total in stage.meter.read()))


def _is_enough(meter: Meter) -> bool:
    if meter.seconds < SHORTEST_SECONDS:
        return False
    return meter.seconds > LONG_SECONDS or meter.read().cpu > SHORTEST_SECONDS / 2


async def judge(case: Case, stages: list[Stage]) -> bool:
    """One size right after the other, so that the machine's other load weighs on both."""
    try:
        costs = [await measure(case, stage) for stage in stages]
        if report.outgrows(case, *costs):  # Noise seldom comes twice.
            costs = [await measure(case, stage) for stage in stages]
    except Exception as error:
        print(f"{case.name:52}  WRONG: {type(error).__name__} {error!s:.300}", flush=True)
        return False
    print(report.row(case, *costs), flush=True)
    return not report.outgrows(case, *costs)


async def compare(mode: str, chosen: list[Case], seed: int) -> bool:
    async with AsyncExitStack() as cleanup:
        stages = [Stage(mode, seed, scale) for scale in SCALES]
        for opened in await asyncio.gather(
            *(stage.open(cleanup) for stage in stages), return_exceptions=True
        ):
            if opened:  # Only now, when both can be cleaned up.
                raise opened
        print(f"\n{mode}, seed {seed}\n{report.HEAD}", flush=True)
        passed = sum([await judge(case, stages) for case in chosen])
    print(f"{passed} of {len(chosen)} are right, and grow no faster than their work.")
    return passed == len(chosen)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="patterns, of which a case's name must hold one")
    parser.add_argument("--mode", choices=MODES, help="only this one")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--list", action="store_true", help="only name the cases")
    options = parser.parse_args()

    chosen = [case for case in CASES if re.search("|".join(options.cases), case.name, re.I)]
    if not chosen:
        parser.error("No case has such a name. See --list.")
    if options.list:
        print(*(case.name for case in chosen), sep="\n")
        return 0
    limit_files(MANY_FILES)
    modes = [options.mode] if options.mode else MODES
    verdicts = [asyncio.run(compare(mode, chosen, options.seed)) for mode in modes]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
