import argparse
import asyncio
import json
import sys
from pathlib import Path

from bench import soak
from bench.rig.site import MODES
from bench.soak.judge import report
from bench.soak.run import run


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.soak", description=soak.__doc__)
    parser.add_argument("--mode", choices=MODES, default="embedded")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--pace", type=float, default=1, help="2 does everything twice as often")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="for samples and logs, as JSON")
    options = parser.parse_args()
    result = asyncio.run(run(options.mode, options.minutes * 60, options.pace))
    if options.keep:
        options.keep.write_text(json.dumps(vars(result)))
    sys.exit(0 if report(result) else 1)


main()
