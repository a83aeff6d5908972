import argparse
import asyncio
import sys
from collections import Counter
from pathlib import Path

from bench import chaos
from bench.chaos.judge import Breach, breaches
from bench.chaos.run import Run, run
from bench.rig.site import MODES


def report(result: Run) -> bool:
    """Print the figures, and say whether every promise was kept."""
    records = result.records
    rounds = [cell for r in records for cell in r.messages if cell["role"] == "assistant"]
    errors = Counter(cell["error"] for cell in rounds if cell["status"] == "error")
    statuses = Counter(cell["status"] for cell in rounds)
    found = [breach for record in records for breach in breaches(record)]
    counts = Counter(kind for kind, _ in found)
    rows = [
        (result.faults.total(), f"faults in {result.fault_seconds:.0f} s"),
        *((count, f"  {name}") for name, count in sorted(result.faults.items())),
        (len(records), "threads"),
        (sum(record.view is not None for record in records), "  followed on their event stream"),
        (sum(len(record.acknowledged) for record in records), "acknowledged messages"),
        (result.server_errors, "replies of 5xx other than 503"),
        (result.interrupted, "model streams broken off, by a fault or a Stop"),
        (len(rounds), "rounds"),
        (statuses["completed"], "  completed"),
        (statuses["cancelled"], "  stopped on request"),
        (errors.total(), "  ended in a named error"),
        *((count, f"    {error}") for error, count in errors.most_common()),
        *((counts[kind], kind) for kind in Breach),
    ]
    for count, name in rows:
        print(f"{count:6} {name}")
    for kind, evidence in found[:20]:
        print(f"{kind}: {evidence}", file=sys.stderr)
    return not found and statuses["completed"] > 0  # A site that answers nothing proves nothing.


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
