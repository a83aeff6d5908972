"""A throwaway PostgreSQL and Redis, from the programs on this machine."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from bench.rig.processes import HOST, Process, free_port

# PostgreSQL refuses to run as root.
_OWNER = "nobody" if os.geteuid() == 0 else None
_SETTINGS = ["-c", "max_connections=300", "-c", "shared_preload_libraries=pg_stat_statements"]


def postgres_program(name: str) -> str | None:
    """Debian keeps the server's programs off the PATH."""
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))


class _Service(ABC):
    process: Process
    _folder: Path

    def wait(self) -> None:
        self.process.wait_until(self._answers)

    def close(self) -> None:
        self.process.stop()
        shutil.rmtree(self._folder)

    @abstractmethod
    def _answers(self) -> bool: ...


class Postgres(_Service):
    """A new server, or a streaming replica of `primary`."""

    def __init__(self, primary: "Postgres | None" = None) -> None:
        self.port, self._folder = free_port(), Path(tempfile.mkdtemp(prefix="postgres-"))
        if _OWNER:
            shutil.chown(self._folder, _OWNER)
        if primary:
            self._run("pg_basebackup", "-d", primary.url(), "-R", "--checkpoint=fast", "--no-sync")
        else:
            self._run("initdb", "-U", "mesh", "-A", "trust", "-E", "UTF8", "--no-sync")
        options = ["-D", "data", "-h", HOST, "-p", str(self.port), "-k", ""]
        self.process = Process(
            [postgres_program("postgres") or "postgres", *options, *_SETTINGS],
            self._folder / "postgres.log",
            user=_OWNER,
            stop_signal=signal.SIGINT,  # The fast shutdown, which does not wait for clients.
        )
        self.wait()

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://mesh@{HOST}:{self.port}/{database}"

    def new_database(self) -> str:
        name = f"mesh_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _answers(self) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True
        return False

    def _run(self, program: str, *options: str) -> None:
        command = [postgres_program(program) or program, "-D", "data", *options]
        env = {"LANG": "C.UTF-8"}
        subprocess.run(
            command, cwd=self._folder, env=env, user=_OWNER, check=True, stdout=subprocess.DEVNULL
        )


class Redis(_Service):
    """A server that keeps nothing across a restart."""

    def __init__(self) -> None:
        port, self._folder = free_port(), Path(tempfile.mkdtemp(prefix="redis-"))
        self.url = f"redis://{HOST}:{port}/0"
        command = ["redis-server", "--bind", HOST, "--port", str(port), "--save", ""]
        self.process = Process(command, self._folder / "redis.log")
        self.wait()

    def _answers(self) -> bool:
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return bool(client.ping())
        return False
