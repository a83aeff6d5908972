"""Measures `backup` and `restore` of a usual site and of one ten times as large.

Each is restored to PostgreSQL, and from there back to SQLite.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from bench.rig.processes import clean_environment
from bench.rig.services import Postgres, Redis
from bench.rig.site import ROOT

TARGET_GROWTH = 1.25  # Of memory, for ten times the size.

_FILL = """
import os
from bench.filling import fill
from nodes.models import Blob
fill({nodes}, 20)
for number in range({files}):
    Blob.objects.create(key=number, digest=number, data=os.urandom(2**20))
"""


def manage(folder: Path, env: dict[str, str], *arguments: object) -> tuple[float, float, float]:
    """Its seconds, its CPU seconds and its peak memory in MiB."""
    command, began = [sys.executable, *map(str, [ROOT / "manage.py", *arguments])], time.monotonic()
    env = clean_environment(folder) | env
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as child:
        _pid, status, used = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed.")
    return time.monotonic() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def measure(nodes: int, files: int, postgres: Postgres, redis: Redis) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder, file = Path(name), Path(name, "backup")
        first, last = ({"MESH_DATA_DIR": str(folder / each)} for each in ("first", "last"))
        cluster = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}
        cluster["MESH_SECRET_KEY"] = os.urandom(32).hex()
        manage(folder, first, "migrate")
        manage(folder, first, "shell", "-c", _FILL.format(nodes=nodes, files=files))
        print(f"{nodes:,} nodes and {files:,} files of 1 MiB")
        peaks = {}
        for step, env in {
            "backup of SQLite": first,
            "restore to PostgreSQL": cluster,
            "backup of PostgreSQL": cluster,
            "restore to SQLite": last,
        }.items():
            seconds, cpu, peaks[step] = manage(folder, env, step.split()[0], file)
            print(
                f"  {step:22} {seconds:7.1f} s {cpu:7.1f} s CPU {peaks[step]:5.0f} MiB", flush=True
            )
        return peaks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=20_000, help="of the usual site")
    parser.add_argument("--files", type=int, default=100, help="of the usual site")
    options = parser.parse_args()
    with closing(Postgres()) as postgres, closing(Redis()) as redis:
        usual, large = (
            measure(options.nodes * times, options.files * times, postgres, redis)
            for times in (1, 10)
        )
    growth = max(large[step] / usual[step] for step in usual)
    print(f"Memory grew {growth:.2f} times at most. The target is {TARGET_GROWTH}.")
    sys.exit(growth > TARGET_GROWTH)


if __name__ == "__main__":
    main()
