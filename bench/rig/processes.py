"""Starting, signalling and stopping child processes."""

import os
import resource
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

HOST = "127.0.0.1"
STOP_SECONDS = 20
MANY_FILES = 20_000


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def limit_files(count: int) -> None:
    """For this process, and those that it starts from now on."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(count, most), most))


def until(condition: Callable[[], T | None], seconds: float = 30) -> T:
    """Wait for `condition` to give something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still false after {seconds} s: {condition}")
        time.sleep(0.02)
    return result


def clean_environment(home: Path) -> dict[str, str]:
    """Only PATH is inherited, so no proxy, key or endpoint of the caller reaches a child."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}


class Process:
    """A command that runs in the folder of its log, and can be started again after it ended."""

    def __init__(
        self,
        command: Sequence[str | Path],
        log: Path,
        env: Mapping[str, str] | None = None,
        *,
        user: str | None = None,
        stop_signal: signal.Signals = signal.SIGTERM,
    ) -> None:
        self.command, self.log, self.env = command, log, dict(env or {})
        self._user, self._stop_signal = user, stop_signal
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as output:
            self.started_at, self._log_start = time.time(), output.tell()
            self._child = subprocess.Popen(
                self.command,
                cwd=self.log.parent,
                env=clean_environment(self.log.parent) | self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                user=self._user,
            )

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    @property
    def output(self) -> str:
        return self.log.read_text(errors="replace")

    @property
    def latest_output(self) -> str:
        """Since it was last started."""
        return self.log.read_bytes()[self._log_start :].decode(errors="replace")

    def wait_until(self, ready: Callable[[], object], seconds: float = 180) -> None:
        until(lambda: not self.running or ready(), seconds)
        if not self.running:
            raise RuntimeError(f"{self.command[0]} ended while starting:\n{self.output[-3000:]}")

    def send(self, number: signal.Signals) -> None:
        self._child.send_signal(number)

    def kill(self) -> None:
        if self.running:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self._child.wait()

    def stop(self, number: signal.Signals | None = None) -> int:
        """Ask it to end, kill it if it does not, and return its exit status."""
        self.send(signal.SIGCONT)
        self.send(number or self._stop_signal)
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(STOP_SECONDS)
        self.kill()
        return self._child.returncode
