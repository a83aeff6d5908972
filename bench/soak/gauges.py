"""All that a site holds, as seen from outside its processes."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psutil
import psycopg
import redis

from bench.rig.processes import HOST
from bench.rig.site import Site

MIB = 2**20
Sample = dict[str, float]  # By "kind" or "kind: whose". The judge has an allowance for each kind.

_SQLITE_TABLES = (
    "SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
)
_POSTGRESQL_TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"


def sample(site: Site) -> Sample:
    found = dict(_cluster(site) if site.mode == "cluster" else _embedded(site))
    found["temporary files"] = len([*(site.folder / "tmp").rglob("*")])
    for process in {*site.webs, *site.workers, site.beat}:
        held = _held(psutil.Process(process.pid), site)
        found |= {f"{kind}: {process.log.stem}": amount for kind, amount in held.items()}
    return found


def _held(process: psutil.Process, site: Site) -> Sample:
    states = Counter[str]()
    for child in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            states[child.status()] += 1
    return {
        "memory, MiB": process.memory_info().rss / MIB,
        "open files and sockets": process.num_fds(),
        "clients": _clients(process, site),
        "threads": process.num_threads(),
        "children": states.total(),
        "zombies": states[psutil.STATUS_ZOMBIE],
    }


def _clients(process: psutil.Process, site: Site) -> int:
    """All its sockets but the others. One that was reset is in no list until it is closed."""
    sockets = set()
    for file in Path(f"/proc/{process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            if file.is_socket():
                sockets.add(int(file.name))
    served = [(HOST, port) for port in site.ports]
    listed = process.net_connections("all")
    return len(sockets - {each.fd for each in listed if not (each.raddr and each.laddr in served)})


def _embedded(site: Site) -> Iterator[tuple[str, float]]:
    file = site.folder / "data" / "meshthreads.sqlite3"
    with closing(sqlite3.connect(f"file:{file}?mode=ro", uri=True)) as database:
        yield from _rows(database, _SQLITE_TABLES)
        yield "WAL, MiB", file.with_name(f"{file.name}-wal").stat().st_size / MIB
    opened = psutil.Process(site.beat.pid).open_files()
    yield "database connections", sum(each.path == f"{file}-wal" for each in opened)


def _cluster(site: Site) -> Iterator[tuple[str, float]]:
    with psycopg.connect(site.env["DATABASE_URL"], autocommit=True) as database:
        yield from _rows(database, _POSTGRESQL_TABLES)
        clients = "SELECT FROM pg_stat_activity WHERE backend_type = 'client backend'"
        yield "database connections", database.execute(clients).rowcount - 1
    with redis.Redis.from_url(site.redis.url) as client:
        info: Any = client.info()
        yield "Redis connections", info["connected_clients"] - 1
        yield "Redis keys", client.dbsize()
        yield "Redis channels", info["pubsub_channels"]
        yield "memory, MiB: Redis", info["used_memory"] / MIB


def _rows(database: Any, tables: str) -> Iterator[tuple[str, float]]:
    for [table] in database.execute(tables).fetchall():
        yield f"rows: {table}", database.execute(f'SELECT count(*) FROM "{table}"').fetchone()[0]
