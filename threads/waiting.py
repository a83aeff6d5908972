"""Following a message until it is answered, or until nothing more happens without its owner."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import NamedTuple

from nodes import access
from nodes.access import User
from nodes.live import runtime
from nodes.live.changes import Change
from nodes.live.subscriptions import RETRY_SECONDS, Snapshot, follow
from nodes.sql.dialects import consistent
from threads import reading
from threads.models import RUNNING, Cell, CellStatus, Status, Thread, Waiting


class Progress(NamedTuple):
    thread: Thread
    queue: list[Cell]
    answer: Cell | None  # As far as it has got.
    needs_approval: bool  # Here or in a sub-thread.
    is_over: bool  # Also if it needs approval, or a limit has put it off.


def progress(user: User, known: Thread, message_id: str | None) -> Progress:
    """With no `message_id` it is that of the whole thread, and of its last answer."""
    with consistent():
        thread = Thread.objects.select_related("owner").filter(pk=known.pk).first()
        if not (thread and access.may_read(user, thread)):
            raise access.missing(known.path)
        queue, answer = reading.queue(thread.pk), _answer(thread, message_id)
        asks = thread.waiting == Waiting.APPROVAL
        asks |= thread.waiting == Waiting.SUB_THREADS and reading.is_asked_below(thread)
    answered = message_id and answer and answer.status != CellStatus.STREAMING
    is_over = bool(asks or answered or thread.status not in RUNNING)
    return Progress(thread, queue, answer, asks, is_over)


async def updates(
    user: User, thread: Thread, message_id: str | None
) -> AsyncGenerator[Progress, None]:
    """After each change, and every few seconds, up to one that is over."""

    async def anew() -> Progress:
        while True:
            with suppress(*runtime.OUTAGE):  # The round outlasts one, and so does its caller.
                return await runtime.read(progress, user, thread, message_id)
            await asyncio.sleep(RETRY_SECONDS)

    def version() -> Snapshot:
        return Snapshot(Thread.objects.values_list("version", flat=True).get(pk=thread.pk), {})

    now = None
    async with aclosing(follow(user, thread.pk, version)) as stream:
        async for news in stream:
            if now is None or (news is None and now.thread.waiting):  # A sub-thread may ask.
                now = await anew()
            elif news and news.version > now.thread.version:
                if isinstance(news, Change) and now.answer and not news.patch:
                    _append(now.answer, news)
                else:
                    now = await anew()
            yield now
            if now.is_over:
                return
    raise access.missing(thread.path)


async def wait(user: User, thread: Thread, message_id: str | None, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds), aclosing(updates(user, thread, message_id)) as each:
            async for _progress in each:
                pass


def _append(answer: Cell, change: Change) -> None:
    for message_id, field, offset, text in change.appends:
        if message_id == answer.message_id:
            setattr(answer, field, getattr(answer, field)[:offset] + text)


def _answer(thread: Thread, message_id: str | None) -> Cell | None:
    # One that `check_inbox` closed goes on in the next.
    answers = reading.current(thread.pk).filter(role="assistant")
    answers = answers.exclude(status=CellStatus.COMPLETED, verdict="").order_by("-position")
    if message_id:
        position = reading.message(thread, message_id).position
        if position is None:
            return None
        answers = answers.filter(position__gt=position).order_by("position")
    if thread.status == Status.STARTING and thread.response:  # Its refusal is about to be replaced.
        answers = answers.exclude(pk=thread.response)
    return next(iter(reading.whole(answers[:1])), None)
