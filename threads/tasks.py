"""What Celery does for threads. Its messages are hints: the database decides who runs what."""

from typing import Any

from celery import bootsteps, shared_task
from celery.apps import worker as command

from threads import operations
from threads.changes import wakeups
from threads.engine.worker import RoundWorker
from threads.transfer import jobs


@shared_task(name="threads.wake")
def wake() -> None:
    if wakeups.wake_local_worker:
        wakeups.wake_local_worker()


@shared_task(name="threads.tend_imports")
def tend_imports() -> None:
    jobs.tend()


@shared_task(name="threads.expire_completions")
def expire_completions() -> None:
    operations.expire_programs_threads()


class RunRounds(bootsteps.StartStopStep):
    """Makes every Celery worker run rounds, on one event loop beside its pool."""

    rounds: RoundWorker | None = None

    def start(self, parent: Any) -> None:
        if isinstance(parent, command.Worker):  # Celery would report a clean Ctrl-C as a failure.
            command.install_worker_int_handler(parent, exitcode=0)  # type: ignore[attr-defined]
        self.rounds = RoundWorker()
        self.rounds.start()

    def close(self, parent: Any) -> None:
        """The first thing that a shutdown does, warm or cold."""
        if rounds := self.rounds:
            self.rounds = None
            rounds.stop()
            wakeups.wake_any_worker()
