"""A short name for a thread, asked for once its first answer is stored. If that fails, so be it."""

import asyncio
import logging
from functools import partial

from django.conf import settings
from django.db.models import Q, QuerySet

from harnesses import registry
from harnesses.asking import ask
from harnesses.contract import Event, Task, Turn
from nodes.inputs import storable
from nodes.live import runtime
from nodes.sql.prepared import prepared
from threads import reading
from threads.changes.edits import editing
from threads.engine.watcher import Claim
from threads.models import Cell, CellStatus, Thread
from threads.usage import budgets
from threads.usage.meter import Meter

log = logging.getLogger(__name__)

LONGEST = 60  # Characters. What is longer is an answer, and no title.
SHORT = 40  # Bytes, which also suits scripts that put no space between words.
EXCERPT = 1000
SECONDS = 60
_REQUEST = (
    "Give the conversation above a title of two to five words, in its own language. "
    "Write the title and nothing else."
)


def is_due(claim: Claim) -> bool:
    thread = claim.thread
    is_first = claim.cell.position == len(thread.inputs)
    is_wanted = is_first and not (thread.named or thread.parent_id or _is_title(thread.name))
    return settings.MESH_TITLES and is_wanted


async def give(answer: Cell, model: str | None) -> None:
    """By the harness and model that answered, so that the text goes nowhere new."""

    async def note(event: Event) -> None:
        pass

    meter = Meter(registry.resolve(answer.harness))
    try:
        if not (said := await runtime.glance(_opening, answer)):
            return
        history = [*said, Turn("user", _REQUEST)]
        task = Task(answer.owner_id, "You name chats.", history, model=model, is_aside=True)
        async with asyncio.timeout(SECONDS):
            text, end = await ask(meter.run(task), LONGEST + 10, note)
        title = " ".join(storable(text).strip("\"'“”„«»*#`. ").split())
        if title and len(title) <= LONGEST and "\n" not in text and not end.fault:
            await runtime.write(meter.book_with, partial(_store, answer, title))
    except Exception as error:
        log.warning("Thread %d got no title: %s", answer.thread_id, type(error).__name__)
    await meter.book()


def _is_title(name: str) -> bool:
    """A question as short as a title stays the name: the model would have nothing else to go on."""
    return len(name.encode()) <= SHORT and len(name.split()) <= 5


def _opening(answer: Cell) -> list[Turn]:
    """Only the question, since a title outlives an answer that is deleted."""
    if budgets.reached(answer.owner_id):
        return []
    match _answered(answer.thread_id, answer.pk):
        case [question, _] if question.text.strip():
            return [Turn("user", question.text[:EXCERPT]), Turn("assistant", "…")]
    return []


def _store(answer: Cell, title: str) -> None:
    for thread in _unnamed(answer.thread_id):
        if len(_answered(thread.pk, answer.pk)) == 2:
            with editing(thread) as edit:
                edit.set(name=title)


@prepared
def _answered(thread_id: int, answer_id: int) -> QuerySet[Cell]:
    """The first message, and the answer while it is current and has completed."""
    cells = reading.current(thread_id).filter(status=CellStatus.COMPLETED)
    return cells.filter(Q(position=0) | Q(pk=answer_id)).only("text").order_by("position")


@prepared
def _unnamed(thread_id: int) -> QuerySet[Thread]:
    return Thread.objects.select_for_update().filter(pk=thread_id, named=False)
