"""What the parts of a cluster have used so far."""

from collections.abc import Mapping
from typing import Any

import psutil
import psycopg
import redis

from bench.rig.site import Site
from bench.rig.usage import usage


class Amounts(dict[str, float]):
    """By meter. They add and scale as numbers do."""

    def __add__(self, other: Mapping[str, float]) -> "Amounts":
        return Amounts({meter: amount + other[meter] for meter, amount in self.items()})

    def __sub__(self, other: "Amounts") -> "Amounts":
        return self + other * -1

    def __mul__(self, factor: float) -> "Amounts":
        return Amounts({meter: amount * factor for meter, amount in self.items()})

    def __truediv__(self, count: float) -> "Amounts":
        return self * (1 / count)


class Meters:
    def __init__(self, site: Site) -> None:
        self._database = psycopg.connect(site.env["DATABASE_URL"], autocommit=True)
        self._database.execute("CREATE EXTENSION pg_stat_statements")
        self._database.execute("SET pg_stat_statements.track = none")
        self._redis = redis.Redis.from_url(site.redis.url)
        self._pids = {
            "Web": site.webs[0].pid,
            "Worker": site.workers[0].pid,
            "PostgreSQL": site.postgres.process.pid,
            "Redis": site.redis.process.pid,
        }

    def close(self) -> None:
        self._database.close()
        self._redis.close()

    def work(self) -> Amounts:
        info: Any = self._redis.info()
        cpu = {
            f"{part} CPU, ms": usage([pid]).cpu_seconds * 1e3 for part, pid in self._pids.items()
        }
        return Amounts(
            cpu
            | {
                "Statements": self._number("sum(calls) FROM pg_stat_statements(false)"),
                "WAL, bytes": self._number("pg_current_wal_lsn() - '0/0'"),
                "Redis commands": info["total_commands_processed"],
                "Redis output, bytes": info["total_net_output_bytes"],
            }
        )

    def memory(self) -> Amounts:
        """In bytes. PostgreSQL's depends on its settings and connections, and not on the load."""
        info: Any = self._redis.info()
        rss = {
            part: psutil.Process(self._pids[part]).memory_info().rss for part in ("Web", "Worker")
        }
        return Amounts(rss | {"Redis": info["used_memory"]})

    def stored_bytes(self) -> float:
        """Of the tables and indexes, once their dead rows are gone."""
        tables = "FROM pg_stat_user_tables WHERE relname ~ '^(nodes|threads)_'"
        for [table] in self._database.execute(f"SELECT relname {tables}").fetchall():
            self._database.execute(f"VACUUM FULL {table}")
        return self._number(f"sum(pg_total_relation_size(relid)) {tables}")

    def connections(self) -> dict[str, int]:
        by_name = "SELECT application_name, count(*) FROM pg_stat_activity GROUP BY 1"
        counts: dict[str, int] = dict(self._database.execute(by_name).fetchall())
        return {"Web": counts["web0"], "Worker": counts["worker0"]}

    def answers(self) -> int:
        completed = "role = 'assistant' AND status = 'completed'"
        return int(self._number(f"count(*) FROM threads_cell WHERE {completed}"))

    def _number(self, query: str) -> float:
        [[number]] = self._database.execute(f"SELECT {query}")
        return float(number or 0)
