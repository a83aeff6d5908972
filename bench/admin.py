"""Counts the queries of every admin page and list, and times them, on a site full of threads."""

import argparse
import subprocess
import sys

from bench.rig.processes import clean_environment
from bench.rig.site import MODES, ROOT, Site


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=MODES, default=MODES[0])
    parser.add_argument("--threads", type=int, default=100_000)
    parser.add_argument("--users", type=int, default=300)
    options = parser.parse_args()

    with Site(options.mode) as site:
        for process in {site.beat, *site.workers, *site.webs}:
            process.stop()  # A worker would take the rounds that are there to be listed.
        print(f"{options.mode}: {options.threads} threads, {options.users} users", flush=True)
        script = f"from bench.rig.lists import compare; compare({options.threads}, {options.users})"
        return subprocess.call(
            [sys.executable, ROOT / "manage.py", "shell", "-v", "0", "-c", script],
            env=clean_environment(site.folder) | site.env,
        )


if __name__ == "__main__":
    sys.exit(main())
