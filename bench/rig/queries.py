"""Counts the queries of a round. For `manage.py shell`, on a site whose workers are stopped."""

import asyncio
import secrets
from collections.abc import Callable
from typing import Any

from django.db import connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

from meshsite.models import User
from nodes.live import runtime
from threads import operations, reading
from threads.changes.edits import editing
from threads.engine.executor import Round
from threads.engine.ticks import Ticker
from threads.engine.watcher import claim_due
from threads.inputs import FirstMessage, Message
from threads.models import CellStatus


def of_rounds(prompt: str, *lengths: int) -> list[int]:
    """From submit to settled, on all the process's threads, for a thread of each length."""
    queries: list[str] = []

    def count(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        queries.append(sql)
        return execute(sql, *rest)

    def attach(connection: BaseDatabaseWrapper, **_: Any) -> None:
        connection.execute_wrappers[:] = [count]

    connection_created.connect(attach)
    connection.close()
    user, counts = User.objects.create_user(secrets.token_hex(4)), []
    for length in lengths:
        path = operations.start_thread(user, FirstMessage(text=prompt)).path
        _run_round()
        _lengthen(user, path, length)
        queries.clear()
        operations.submit_message(user, path, Message(text=prompt))
        _run_round()
        counts.append(len(queries))
        answered = reading.current(reading.find(user, path).pk).filter(status=CellStatus.COMPLETED)
        assert answered.count() == length + 2, "The round did not complete."
    return counts


@transaction.atomic
def _lengthen(user: User, path: str, length: int) -> None:
    with editing(reading.find(user, path, to_change=True)) as edit:
        while edit.thread.length < length:
            role = "assistant" if edit.thread.length % 2 else "user"
            place = {"role": role, "position": edit.take_position()}
            edit.add(secrets.token_hex(8), status=CellStatus.COMPLETED, text="Earlier.", **place)


def _run_round() -> None:
    async def run() -> None:
        [claim], _ = await runtime.write(claim_due, "counted", 1, ())
        await Round(claim, Ticker()).run()

    asyncio.run_coroutine_threadsafe(run(), runtime.loop()).result()
