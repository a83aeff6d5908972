"""Counting across processes and hosts: each counts in memory, and adds to the database now and
then. So any web process can report the whole site, and a restart resets nothing."""

import asyncio
import atexit
import json
import math
import threading
from collections import defaultdict
from contextlib import suppress
from functools import cache

from django.db import Error, connection

from nodes.live import runtime

STORE_SECONDS = 5
BUCKETS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, math.inf)
SUM = "sum"  # In place of a bucket's bound.

_ADD = (
    "INSERT INTO meshsite_tally AS known (metric, labels, total) VALUES {}"
    " ON CONFLICT (metric, labels) DO UPDATE SET total = known.total + excluded.total"
)
_unstored = defaultdict[tuple[str, tuple[str, ...]], float](float)
_counting = threading.Lock()


def count(metric: str, *labels: str, by: float = 1) -> None:
    with _counting:
        _unstored[metric, labels] += by


def observe(metric: str, seconds: float, *labels: str) -> None:
    count(metric, *labels, str(float(next(bound for bound in BUCKETS if seconds <= bound))))
    count(metric, *labels, SUM, by=seconds)


def store() -> None:
    """What cannot be stored now waits for the next time."""
    with _counting:
        taken = sorted(_unstored.items())  # So that two processes lock rows in the same order.
        _unstored.clear()
    if not taken:
        return
    values = [v for (metric, labels), by in taken for v in (metric, json.dumps(labels), by)]
    try:
        with connection.cursor() as cursor:
            cursor.execute(_ADD.format(", ".join(["(%s, %s, %s)"] * len(taken))), values)
    except Error:
        for (metric, labels), by in taken:
            count(metric, *labels, by=by)
        raise


@cache
def keep_storing() -> None:
    """For web processes and workers."""
    runtime.soon(runtime.spawn, _store_regularly())
    atexit.register(_store_at_last)


async def _store_regularly() -> None:
    while True:
        await asyncio.sleep(STORE_SECONDS)
        with suppress(Error):
            await runtime.write(store)


def _store_at_last() -> None:
    connection.close()
    runtime.leave_pool()  # Which would wait for a database that is down.
    with suppress(Error):
        store()
