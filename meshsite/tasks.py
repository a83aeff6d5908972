from contextlib import ExitStack

from celery import shared_task

from meshsite.monitoring import readiness
from nodes.search import index
from threads.engine import watchdog
from threads.transfer import jobs


@shared_task(name="site.chores")
def chores() -> None:
    """All that is due every few seconds, as one task, since a task costs more than these do."""
    with ExitStack() as each:  # The last runs first, and one that fails stops no other.
        for chore in (index.settle, jobs.tend, watchdog.patrol, readiness.note_pulse):
            each.callback(chore)
