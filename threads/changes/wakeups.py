"""Hints to the workers. A lost one costs a second, since every worker also sweeps."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Literal

from celery import current_app
from django.db import transaction

from nodes.live.changes import hint
from threads.models import Thread

log = logging.getLogger(__name__)

# Set while this process runs a worker, which then needs no broker to hear of work.
wake_local_worker: Callable[[], None] | None = None

_sender = ThreadPoolExecutor(1, "wake")  # So that no request waits for the broker.
_unsent: dict[str, Future[None]] = {}


def work_is_due() -> None:
    transaction.on_commit(wake_local_worker or wake_any_worker)


def wake_any_worker() -> None:
    send("threads.wake")


def send(task: str) -> None:
    last = _unsent.get(task)
    if last is None or last.running() or last.done():  # One that waits serves for all.
        _unsent[task] = _sender.submit(_send, task)


def tell_round(thread: Thread, order: Literal["stop", "abandon"]) -> None:
    if thread.worker:
        hint(worker_group(thread.worker), {"type": order, "lease": [thread.pk, thread.epoch]})


def worker_group(worker_id: str) -> str:
    return f"worker.{worker_id}"


def _send(task: str) -> None:
    try:
        current_app.send_task(task, retry=False)
    except Exception as error:
        log.warning("Could not wake a worker; the next sweep will find the work: %r", error)
