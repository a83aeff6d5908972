"""MeshThreads itself, started as its manual says, in either mode."""

import json
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import httpx2
import psycopg

from bench.rig.processes import HOST, Process, clean_environment, free_port
from bench.rig.services import Postgres, Redis

ROOT = Path(__file__).resolve().parents[2]
MODES = ("embedded", "cluster")
_CELERY = ("-m", "celery", "-A", "meshsite")

# Many users at once, each signed in, without a process or a password hash for each.
_MAKE_ACCOUNTS = """
import json
from django.contrib.auth.hashers import make_password
from django.test import Client
from meshsite.accounts.tokens import issue
from meshsite.models import User
password = make_password({password!r})
for name in {names!r}:
    user, browser = User.objects.create(username=name, password=password), Client()
    browser.force_login(user)
    print(json.dumps([name, issue(user), browser.cookies["sessionid"].value]))
"""


@dataclass(frozen=True)
class Account:
    name: str
    token: str
    session: str  # The value of the `sessionid` cookie.


class Site:
    """A fresh site for the length of a `with`. In embedded mode its one process is every part."""

    postgres: Postgres
    redis: Redis
    beat: Process

    def __init__(
        self, mode: str, env: Mapping[str, str] | None = None, *, webs: int = 1, workers: int = 1
    ) -> None:
        self.mode, self._worker_count = mode, workers
        self.ports = [free_port() for _ in range(webs if mode == "cluster" else 1)]
        self.urls = [f"http://{HOST}:{port}" for port in self.ports]
        self.url = self.urls[0]
        self.webs: list[Process] = []
        self.workers: list[Process] = []
        self.processes: list[Process] = []
        self._cleanup = ExitStack()
        self.folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="site-")))
        self.env = {"PYTHONPATH": str(ROOT), "MESH_DATA_DIR": str(self.folder / "data")}
        self.env |= env or {}

    def __enter__(self) -> Self:
        try:
            if self.mode == "cluster":
                self._start_cluster()
            else:
                self.beat = self._spawn("up", ROOT / "manage.py", "up", "--port", self.ports[0])
                self.webs, self.workers = [self.beat], [self.beat]
            self.wait()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def wait(self) -> None:
        for web in self.webs:
            self.wait_for(web)

    def wait_for(self, process: Process) -> None:
        """Wait until one of the site's processes, which was just started, is at work."""
        if process in self.webs:
            process.wait_until(lambda: is_healthy(self.urls[self.webs.index(process)]))
        elif process in self.workers:
            process.wait_until(lambda: self._has_renewed(process))
        elif process is self.beat:
            process.wait_until(lambda: "Configuration ->" in process.latest_output)
        else:
            (self.redis if process is self.redis.process else self.postgres).wait()

    def add_worker(self) -> Process:
        self.wait_for(worker := self._spawn_worker())
        return worker

    def manage(
        self,
        *arguments: str,
        check: bool = True,
        seconds: float | None = 600,
        env: Mapping[str, str] | None = None,
    ) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            [sys.executable, ROOT / "manage.py", *arguments],
            env={**clean_environment(self.folder), **self.env, **(env or {})},
            capture_output=True,
            text=True,
            timeout=seconds,
        )
        if check and done.returncode:
            raise RuntimeError(done.stderr)
        return done

    def accounts(self, count: int, password: str | None = None) -> list[Account]:
        names = [f"user{secrets.token_hex(4)}" for _ in range(count)]
        script = _MAKE_ACCOUNTS.format(names=names, password=password)
        output = self.manage("shell", "-v", "0", "-c", script).stdout
        return [Account(*json.loads(line)) for line in output.splitlines()]

    @property
    def logs(self) -> str:
        return "\n".join(f"--- {p.log.name}\n{p.output}" for p in self.processes)

    def prepare_cluster(self) -> None:
        """Start the services and migrate. A subclass can add to that before the site starts."""
        self.postgres = Postgres()
        self._cleanup.callback(self.postgres.close)
        self.redis = Redis()
        self._cleanup.callback(self.redis.close)
        self.processes += [self.postgres.process, self.redis.process]
        self.env["DATABASE_URL"] = self.postgres.new_database()
        self.env |= {"REDIS_URL": self.redis.url, "MESH_SECRET_KEY": secrets.token_hex()}
        self.manage("migrate")

    def _start_cluster(self) -> None:
        self.prepare_cluster()
        for port in self.ports:
            daphne = ["-m", "daphne", "-p", port, "meshsite.asgi:application"]
            self.webs.append(self._spawn(f"web{len(self.webs)}", *daphne))
        for _ in range(self._worker_count):
            self._spawn_worker()
        self.beat = self._spawn("beat", *_CELERY, "beat")
        for process in [self.beat, *self.workers]:
            self.wait_for(process)

    def _spawn_worker(self) -> Process:
        name = f"worker{len(self.workers)}"
        self.workers.append(self._spawn(name, *_CELERY, "worker", "-n", name))
        return self.workers[-1]

    def _has_renewed(self, worker: Process) -> bool:
        """Whether it holds a lease, as seen from the last statement on its connections."""
        renewals = (
            "SELECT FROM pg_stat_activity WHERE application_name = %s AND state = 'idle'"
            " AND query LIKE '%%\"alive_until\"%%' AND backend_start > to_timestamp(%s)"
        )
        with suppress(psycopg.OperationalError), psycopg.connect(self.postgres.url()) as database:
            if database.execute(renewals, [worker.log.stem, worker.started_at]).rowcount:
                return True
        time.sleep(0.2)  # Each look costs PostgreSQL a process.
        return False

    def _spawn(self, name: str, *arguments: object) -> Process:
        command = [sys.executable, "-u", *map(str, arguments)]
        process = Process(command, self.folder / f"{name}.log", self.env | {"PGAPPNAME": name})
        self._cleanup.callback(process.stop)
        self.processes.append(process)
        return process


def is_healthy(url: str) -> bool:
    with suppress(httpx2.TransportError):
        return httpx2.get(f"{url}/healthz", trust_env=False, verify=False).status_code == 200
    return False
