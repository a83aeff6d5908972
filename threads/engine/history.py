"""Loading what was said before a round: all of it, or the round fails by name."""

import asyncio
import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, TypeVar

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, Error
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from harnesses.contract import Turn
from nodes.live import runtime
from threads import reading
from threads.changes.edits import under_lease
from threads.changes.witnesses import Said, digest, turns, witness
from threads.engine.watcher import Claim
from threads.models import Call, Cell, CellStatus

log = logging.getLogger(__name__)

T = TypeVar("T")

POLL_SECONDS = 0.1
_SAID = ("role", "text", "enclosures")
_NEEDED = ("message_id", "status", "steps", "witness", *_SAID)
_RECAP = "A summary of what has been said and done so far, in place of the whole:"
_TIMED_OUT = _("The history could not be loaded: message %(ids)s did not answer within %(why)s s.")
_FAULTED = _("The history could not be loaded: the read of message %(ids)s faulted (%(why)s).")

# Threads of its own, so that a replica that hangs cannot hold up the reads of the primary.
_listers = ThreadPoolExecutor(3, "list", runtime.leave_pool)


class Unseen(Exception):
    """Some earlier cells could not be read. Shown in the language that is active then."""

    def __init__(self, message_ids: Sequence[str], fault: Exception | None = None) -> None:
        self._ids = ", ".join(message_ids[:10]) + (" …" if len(message_ids) > 10 else "")
        self._fault = fault

    def __str__(self) -> str:
        if self._fault:
            return _FAULTED % {"ids": self._ids, "why": type(self._fault).__name__}
        return _TIMED_OUT % {"ids": self._ids, "why": f"{settings.MESH_HISTORY_SECONDS:g}"}


class Recap(NamedTuple):
    """As on `Cell`."""

    text: str = ""
    before: int = 0
    steps: int = 0


class History(NamedTuple):
    said: dict[int, list[Turn]]  # By position, from where the recap ends.
    recap: Recap = Recap()
    is_own_recap: bool = False  # Whether this very answer has needed it.

    def turns(self, answer: Cell) -> list[Turn]:
        opening = [Turn("user", f"{_RECAP}\n\n{self.recap.text}")] if self.recap.text else []
        earlier = [turn for said in self.said.values() for turn in said]
        return [*opening, *earlier, *turns(answer)[answer.recap_steps :]]


class _Expected(NamedTuple):
    message_id: str
    witness: str
    position: int
    skipped: int  # Its first turns, for which the recap stands.


async def load(claim: Claim) -> History:
    """What the model gets ahead of the claim's response."""
    answer, before = claim.cell, claim.history_before
    own = Recap(answer.recap, answer.recap_before or 0, answer.recap_steps)
    recap, said = own, {}
    if before:
        # The primary says which cells there are, and what each must hash to.
        recap, expected = await runtime.read(_expected, claim.lease.thread_id, before, own)
        said = await _read(*claim.lease, range(recap.before, before), expected)
    return History(said | claim.latest, recap, bool(own.text))


async def _read(
    thread_id: int, epoch: int, span: range, expected: dict[int, _Expected]
) -> dict[int, list[Turn]]:
    witnesses = {pk: cell.witness for pk, cell in expected.items() if cell.witness}
    seen = await _listing(thread_id, span, witnesses) if witnesses else {}

    def unseen() -> list[int]:
        return [pk for pk in expected if pk not in seen]

    lacking: list[Cell] = []
    outage: Exception | None = None

    async def read_the_rest() -> None:
        nonlocal outage
        while wanted := unseen():
            try:
                cells, outage = await runtime.read(_settled, wanted), None
            except runtime.OUTAGE as error:  # A connection may date from before a restart.
                cells, outage = [], error
            for cell in cells:
                seen[cell.pk] = turns(cell)
                if cell.witness != (found := witness(cell)):
                    cell.witness = found
                    lacking.append(cell)
            if unseen():  # A cell that is still streaming may yet get its outcome.
                await asyncio.sleep(POLL_SECONDS)

    try:
        await _in_time(asyncio.ensure_future(read_the_rest()))
    except (TimeoutError, Error) as error:
        fault = outage if isinstance(error, TimeoutError) else error
        raise Unseen([expected[pk].message_id for pk in unseen()], fault) from None
    if lacking:
        await runtime.write(_record, thread_id, epoch, lacking)
    return {cell.position: seen[pk][cell.skipped :] for pk, cell in expected.items()}


async def _in_time(work: asyncio.Future[T]) -> T:
    """Counts short waits and not the clock, which also runs while the process is frozen."""
    try:
        for _wait in range(math.ceil(settings.MESH_HISTORY_SECONDS / POLL_SECONDS)):
            if (await asyncio.wait([work], timeout=POLL_SECONDS))[0]:
                return work.result()
        raise TimeoutError
    finally:
        work.cancel()


def _expected(thread_id: int, before: int, recap: Recap) -> tuple[Recap, dict[int, _Expected]]:
    cells: QuerySet[Any] = (
        reading.current(thread_id).filter(position__lt=before).order_by("position")
    )
    rows = list(cells.values_list("pk", "message_id", "witness", "position", "recap_before"))
    if gaps := sorted(set(range(before)) - {row[3] for row in rows}):
        raise Unseen([f"#{position + 1}" for position in gaps], Cell.DoesNotExist())
    holder = None if recap.text else next((r[0] for r in rows[::-1] if r[4] is not None), None)
    if holder:
        recap = Recap(*cells.values_list("recap", "recap_before", "recap_steps").get(pk=holder))
    return recap, {
        pk: _Expected(message_id, wanted, position, recap.steps if pk == holder else 0)
        for pk, message_id, wanted, position, _before in rows
        if position >= recap.before
    }


async def _listing(thread_id: int, span: range, witnesses: dict[int, str]) -> dict[int, list[Turn]]:
    work = partial(_listed, thread_id, span, witnesses)
    listed = asyncio.get_running_loop().run_in_executor(_listers, runtime.reconnecting, work)
    try:
        return await _in_time(listed)
    except (TimeoutError, Error) as error:
        log.warning("Thread %d: no listing, so the primary serves it all: %r", thread_id, error)
        return {}


def _listed(thread_id: int, span: range, witnesses: dict[int, str]) -> dict[int, list[Turn]]:
    """The cells of one listing, which may trail, that hash to their witnesses."""
    source = "replica" if "replica" in settings.DATABASES else DEFAULT_DB_ALIAS
    rows = (
        reading.current(thread_id).using(source).filter(position__range=(span.start, span.stop - 1))
    )
    found = list(rows.exclude(status=CellStatus.STREAMING).values_list("pk", "steps", *_SAID))
    calls = defaultdict(list)
    if any(steps for _pk, steps, *_said in found):
        for call in Call.objects.using(source).filter(cell__in=rows.filter(steps__gt=0)):
            calls[call.cell_id].append(call)
    said = {
        pk: turns(Said(role, text, enclosures, calls[pk]))
        for pk, _steps, role, text, enclosures in found
    }
    return {pk: each for pk, each in said.items() if digest(each) == witnesses.get(pk)}


def _settled(cell_ids: list[int]) -> list[Cell]:
    cells = Cell.objects.exclude(status=CellStatus.STREAMING).only(*_NEEDED)
    return reading.whole(cells.in_bulk(cell_ids).values())


def _record(thread_id: int, epoch: int, cells: list[Cell]) -> None:
    with under_lease(thread_id, epoch):
        Cell.objects.bulk_update(cells, ["witness"], batch_size=500)
