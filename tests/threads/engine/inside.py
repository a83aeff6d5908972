"""Driving the engine in the test process, one step at a time, with a harness that obeys."""

import asyncio
from contextlib import contextmanager
from datetime import timedelta
from unittest import mock

from django.db import connection
from django.utils import timezone

from harnesses import registry
from harnesses.contract import End, Text
from nodes.live import runtime
from threads import operations, reading, shapes
from threads.engine import leases, watcher
from threads.engine.executor import Round
from threads.engine.ticks import Ticker
from threads.inputs import FirstMessage, Message
from threads.models import Thread, Worker

WORKER = "worker"


def start(user, text, **options):
    return operations.start_thread(user, FirstMessage(text=text, **options))


def submit(thread, text, **options):
    operations.submit_message(thread.owner, thread.path, Message(text=text, **options))


def state(thread):
    return shapes.state(Thread.objects.get(pk=thread.pk))


def messages(thread):
    cells = reading.whole(reading.current(thread.pk).order_by("position"))
    return [shapes.message(cell) for cell in cells]


def claim():
    claims, _ = watcher.claim_due(WORKER, 1, ())
    return claims[0] if claims else None


def keep_worker_alive():
    Worker.objects.update_or_create(
        pk=WORKER, defaults={"alive_until": timezone.now() + timedelta(hours=1)}
    )


def crash():
    """What the other workers do once this one has died."""
    Worker.objects.all().delete()
    leases.release_lapsed()


def lift_limits():
    Thread.objects.exclude(retry_at=None).update(retry_at=timezone.now())


def on_loop(work):
    return asyncio.run_coroutine_threadsafe(work, runtime.loop()).result(30)


def run(claimed, *steps):
    """Run a round to its end, and return the task that its harness was given, if it was asked.

    A step is an event, text, an exception to raise, `...` to hang, or a function of the round.
    """
    tasks, rounds = [], []

    async def harness(task):
        tasks.append(task)
        for step in steps:
            if step is ...:
                await asyncio.Event().wait()
            elif isinstance(step, Exception):
                raise step
            elif callable(step):
                step(*rounds)
            else:
                yield Text(step) if isinstance(step, str) else step

    async def whole_round():
        rounds.append(Round(claimed, Ticker()))
        await rounds[0].run()

    with mock.patch.object(registry.DEFAULT, "run", harness):
        on_loop(whole_round())
    return tasks[0] if tasks else None


def answer(*steps):
    """Claim the round that is due and run it. It ends cleanly unless a step ends it first."""
    return run(claim(), *steps, End())


@contextmanager
def unwritable_answers():
    """The database refuses to give any answer its outcome."""
    when = "WHEN (NEW.role = 'assistant' AND NEW.status <> 'streaming')"
    create = f"CREATE TRIGGER unwritable BEFORE UPDATE ON threads_cell FOR EACH ROW {when}"
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute(f"{create} BEGIN SELECT RAISE(ABORT, 'unwritable'); END")
            drop = "DROP TRIGGER unwritable"
        else:
            body = "'BEGIN RAISE data_corrupted; END' LANGUAGE plpgsql"
            cursor.execute(f"CREATE FUNCTION unwritable() RETURNS trigger AS {body}")
            cursor.execute(f"{create} EXECUTE FUNCTION unwritable()")
            drop = "DROP FUNCTION unwritable CASCADE"
        try:
            yield
        finally:
            cursor.execute(drop)
