"""Storing one batch while the next is read."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from django.db import connections
from django.utils import translation

from nodes.live import runtime


class Overlap:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "store", runtime.leave_pool)
        self._running: Future[None] | None = None

    def start(self, store: Callable[[], None]) -> None:
        """Call `wait` first."""
        in_language = translation.override(translation.get_language())
        self._running = self._thread.submit(in_language(store))

    def wait(self) -> None:
        """Until all that was started is stored. Raises what that raised."""
        if self._running:
            self._running.result()

    def close(self) -> None:
        self._thread.submit(connections.close_all)
        self._thread.shutdown()
