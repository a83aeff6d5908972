"""The process's event loop, and the few threads that do its database work."""

import asyncio
import contextvars
import select
import sys
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, ParamSpec, TypeVar

import uvloop
from django.conf import settings
from django.db import InterfaceError, OperationalError, connections

P = ParamSpec("P")
T = TypeVar("T")

# What Django raises when the database, rather than the query, is at fault.
OUTAGE = (OperationalError, InterfaceError)
SHORT_LINE = 8  # Jobs. More are a sign that the database is held up.
TURN_SECONDS = 0.05  # In one turn of the loop, for all jobs. Timers and sockets wait meanwhile.

_loop: asyncio.AbstractEventLoop | None = None
_starting = threading.Lock()
_tasks: set[asyncio.Task[None]] = set()


def leave_pool() -> None:
    """Give a long-lived thread its own connections: a burst of requests cannot starve it, and
    after an outage it does not wait out the pool's back-off."""
    for connection in connections.all():
        options = {k: v for k, v in connection.settings_dict["OPTIONS"].items() if k != "pool"}
        connection.settings_dict = connection.settings_dict | {"OPTIONS": options}


# Writers have threads of their own, so that a long read never holds up a token.
_writers = ThreadPoolExecutor(settings.MESH_WRITER_THREADS, "write", leave_pool)
_readers = ThreadPoolExecutor(3, "read", leave_pool)
_jobs: set[Future[Any]] = set()
_IS_SQLITE = settings.DATABASES["default"]["ENGINE"].endswith("sqlite3")


def adopt(running: asyncio.AbstractEventLoop) -> None:
    """Share the web server's loop, so that a token reaches a socket with no change of thread."""
    global _loop
    _loop = running


def loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _starting:
        if _loop is None:
            _loop = uvloop.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="loop", daemon=True).start()
        return _loop


def soon(callback: Callable[..., object], *arguments: object) -> None:
    """Call back on the loop, from any thread, free of the caller's request state."""
    loop().call_soon_threadsafe(callback, *arguments, context=contextvars.Context())


def spawn(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """Start a task that outlives its caller. The loop itself holds tasks only weakly."""
    task = asyncio.get_running_loop().create_task(work, context=contextvars.Context())
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)
    return task


async def write(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    return await _on(_writers, partial(work, *args, **kwargs))


async def read(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    return await _on(_readers, partial(work, *args, **kwargs))


async def glance(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """A few small reads on a message's way. A lone writer does them between its writes: beside
    it, each of SQLite's steps would hand the interpreter from one thread to the other."""
    threads = _writers if _IS_SQLITE else _readers
    return await _on(threads, partial(work, *args, **kwargs))


class _Turn:
    """Times the loop's current turn, from its first job on."""

    _began: float | None = None

    def seconds(self) -> float:
        if self._began is None:
            self._began = time.monotonic()
            asyncio.get_running_loop().call_soon(setattr, self, "_began", None)
        return time.monotonic() - self._began


_turn = _Turn()


async def _on(threads: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    """SQLite's work is this process's own, so the loop stands still for it if it is brief.

    Running beside it, the loop would take and lose the interpreter at each of SQLite's steps, which
    costs a fifth more. For one job, it waits no longer than a busy thread could hold it up anyway.
    """
    is_soon = _IS_SQLITE and len(_jobs) < SHORT_LINE and _turn.seconds() < TURN_SECONDS
    _jobs.add(job := threads.submit(reconnecting, work))
    job.add_done_callback(_jobs.discard)
    if is_soon and wait([job], sys.getswitchinterval()).done:
        await asyncio.sleep(0)
        return job.result()
    return await asyncio.wrap_future(job)


def reconnecting(work: Callable[[], T]) -> T:
    """Run `work` on a long-lived thread, which keeps its connection until that breaks."""
    try:
        for connection in connections.all(initialized_only=True):
            if connection.vendor == "postgresql" and _hung_up(connection.connection):
                connection.close()
        return work()
    except OUTAGE:
        connections.close_all()
        raise


def _hung_up(idle: Any) -> bool:
    """An idle connection has nothing to read but the server's goodbye. Looking costs no query."""
    if idle is None or idle.closed:
        return True
    socket = select.poll()
    socket.register(idle, select.POLLIN)
    return bool(socket.poll(0))
