import argparse
import asyncio
import sys
from pathlib import Path

from bench import chaos
from bench.chaos.report import report
from bench.chaos.run import run
from bench.rig.site import MODES


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.chaos", description=chaos.__doc__)
    parser.add_argument("--mode", choices=MODES, default="embedded")
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--threads", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--logs", type=Path, metavar="FILE", help="keep the processes' output")
    options = parser.parse_args()
    result = asyncio.run(run(options.mode, options.faults, options.threads, options.seed))
    if options.logs:
        options.logs.write_text(result.logs)
    sys.exit(0 if report(result) else 1)


main()
