"""Running one claimed round: a harness's events become stored state here, and only here."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext as _

from harnesses import registry
from harnesses.contract import (
    End,
    Event,
    Fault,
    Notice,
    Reasoning,
    Retract,
    Step,
    Task,
    Text,
    Usage,
    Working,
)
from harnesses.diagnoses import diagnosis
from nodes.errors import Refusal
from nodes.inputs import storable
from nodes.live import runtime
from nodes.live.changes import Field
from threads.changes.edits import Fenced
from threads.changes.witnesses import turns
from threads.engine import history, journal, leases, recaps, settling
from threads.engine.byline import Byline
from threads.engine.calls import Caller
from threads.engine.outcome import Ending, Verdict
from threads.engine.reporting import current_round
from threads.engine.ticks import Ticker
from threads.engine.unsaved import Unsaved
from threads.engine.watcher import Claim
from threads.tools import kits
from threads.usage import budgets
from threads.usage.meter import Meter

log = logging.getLogger(__name__)
T = TypeVar("T")

# How long to wait for a limit when the provider does not say.
LIMIT_SECONDS = {Fault.RATE_LIMIT: 20, Fault.DAILY_LIMIT: 3600, Fault.BUDGET: 3600}
RETRY_SECONDS = 0.5
ALIVE_SECONDS = 1


class Round:
    def __init__(self, claim: Claim, ticker: Ticker) -> None:
        cell = claim.cell
        self.claim, self.lease = claim, claim.lease
        self.unsaved = Unsaved(cell, claim.replaces)
        self.model: str | None = None  # What it asks for.
        self.is_settled = False
        self._ticker, self._meter = ticker, Meter(registry.resolve(cell.harness))
        self._byline = Byline(cell)
        self._steps = cell.steps
        self._begun: set[Field] = set()
        self._alive_at = time.monotonic()
        self._stopped = self._abandoned = False
        self._ids = self.lease.thread_id, cell.message_id
        self._answering = asyncio.ensure_future(self._answer())

    def obey(self, stop_requested: bool | None) -> None:
        """Act on what the database says of the lease. None means that it is gone."""
        if stop_requested is False:
            return
        if not (self._stopped or self._abandoned):
            self._answering.cancel()  # Closes the provider's connection.
        self._stopped, self._abandoned = bool(stop_requested), stop_requested is None

    async def run(self) -> None:
        """Settle the round, unless it is left for another claim to go on with."""
        current_round.set(self._ids)
        await asyncio.wait([self._answering])
        await self._ticker.withdraw(self)
        if ending := self._ending():
            await self._settle(ending)
        await self._meter.book()

    async def _settle(self, ending: Ending) -> None:
        # Only an attempt that finished takes back an earlier one's text with none of its own.
        last = self.unsaved.appends(even_if_empty=ending == Ending())
        with suppress(Fenced):
            while True:
                try:
                    await self._store(settling.settle, ending, last)
                    self.is_settled = True
                    return
                except Fenced:
                    raise
                except Exception as error:  # The answer is in hand, so it outwaits an outage.
                    log.warning("Round %s cannot settle: %s", self.lease, type(error).__name__)
                if self._abandoned:
                    return
                await asyncio.sleep(RETRY_SECONDS)

    def _ending(self) -> Ending | None:
        if self._answering.cancelled():
            return Ending(stopped=True) if self._stopped else None
        error = self._answering.exception()
        if isinstance(error, (Fenced, *runtime.OUTAGE)):
            return None
        if error is None:
            return self._answering.result()
        log.error("Round %s failed", self.lease, exc_info=error)
        name = type(error).__name__
        return self._failure(lambda: _("The round failed on the server (%(why)s).") % {"why": name})

    async def _answer(self) -> Ending | None:
        current_round.set(self._ids)
        seconds = settings.MESH_ROUND_SECONDS
        try:
            async with asyncio.timeout(seconds) as limit:
                end = await self._converse()
        except (history.Unseen, Refusal) as named:
            return self._failure(partial(str, named))
        except TimeoutError:
            if not limit.expired():
                raise
            return self._failure(
                lambda: _("The round timed out after %(seconds)d seconds.") % {"seconds": seconds}
            )
        if end is None or end.fault is None:
            return None if end is None else Ending()
        wait = LIMIT_SECONDS.get(end.fault)
        silent = end.fault is Fault.EMPTY_STREAM and not self._steps
        return Ending(
            error=self._failure(partial(diagnosis, end)).error,
            fault=end.fault,
            verdict=Verdict.NO_OUTPUT if silent else None,
            retry_seconds=wait and (end.retry_after or wait),
        )

    async def _converse(self) -> End | None:
        """None if the round has let go of its thread, to be claimed again."""
        claim, cell = self.claim, self.claim.cell
        kit, over_budget = await runtime.glance(
            lambda: (kits.assemble(claim.thread, cell), self._over_budget())
        )
        caller = Caller(claim, kit)
        if unfinished := journal.unfinished(cell):
            if not (finished := await caller.run(unfinished)):
                return None
            cell.calls = finished.calls
        if over_budget:
            return over_budget
        earlier = await history.load(claim)
        self.model = cell.requested_model or kit.agent.agent.model or None
        task = Task(cell.owner_id, kit.instructions, earlier.turns(cell), kit.specs, self.model)
        task = replace(task, effort=cell.effort or None)
        if terms := kit.terms:
            task = terms.imposed_on(task, cell)
        # For the answer alone: a summary must not be cut off at the user's limit.
        wanted = terms or kit.preferences
        tuned = replace(task, temperature=wanted.temperature, max_tokens=wanted.max_tokens)
        end = await self._follow(tuned, caller)
        # A program keeps its own history, and so must shorten it itself.
        if end and end.fault is Fault.CONTEXT_TOO_LONG and not terms:
            return await self._shorten(task, earlier, end)
        return end

    async def _shorten(self, task: Task, earlier: history.History, too_long: End) -> End | None:
        asked_at = (self.claim.cell.position or 0) - len(self.claim.thread.inputs)
        own = await runtime.write(recaps.own_steps, *self.lease)
        if not (planned := recaps.plan(earlier, asked_at, own)):
            return too_long
        recap, transcript = planned
        summary = await recaps.summarise(self._meter, task, transcript, self._note)
        if isinstance(summary, End):
            return summary
        await self._store(recaps.store, recap._replace(text=summary))
        return None

    async def _follow(self, task: Task, caller: Caller) -> End | None:
        retracted = False
        async with aclosing(self._meter.run(task)) as events:
            async for event in events:
                # Not sooner, so that the text stays if no other try gets further.
                if retracted and (isinstance(event, Text | Reasoning | Step) or event == End()):
                    await self._ticker.withdraw(self)
                    self.unsaved.retract()
                    retracted = False
                match event:
                    case Text():
                        self._write("text", event.text)
                    case Reasoning():
                        self._write("reasoning", event.text)
                    case Usage() | Working():
                        await self._note(event)
                    case Notice():
                        self._byline.tell(event)
                    case Retract():
                        retracted = True
                    case Step() if self._steps >= settings.MESH_MAX_STEPS:
                        return End(Fault.STEP_LIMIT)
                    case Step():
                        if not await self._call(event, caller):
                            return None
                        if over_budget := await runtime.glance(self._over_budget):
                            return over_budget
                    case End():
                        await self._ticker.withdraw(self)  # Settling takes the rest along.
                        return event
        return End(Fault.CUT_STREAM)

    def _write(self, field: Field, text: str) -> None:
        self.unsaved.add(field, text)
        self._ticker.schedule(self, at_once=field not in self._begun)
        self._begun.add(field)

    async def _note(self, event: Event) -> None:
        """For an event that shows nothing."""
        if isinstance(event, Usage):
            self._byline.count(event)
        elif time.monotonic() > self._alive_at + ALIVE_SECONDS:
            self._alive_at = time.monotonic()
            with suppress(*runtime.OUTAGE):
                await runtime.write(leases.note_progress, self.lease)

    async def _call(self, step: Step, caller: Caller) -> bool:
        await self._ticker.withdraw(self)
        text = self.unsaved.appends(even_if_empty=True)
        calls = await self._store(journal.record_step, step, text)
        self.unsaved.end_step(text)
        self._steps += 1
        self._begun.clear()
        if cell := await caller.run(calls):
            step.results.extend(result for _call, result in turns(cell)[-1].calls)
        return cell is not None

    async def _store(self, write: Callable[..., T], *what: object) -> T:
        """Under the lease, with the cell's usage and the ledger's in the same transaction."""
        work = partial(write, *self.lease, *what, self._byline.fields)
        return await runtime.write(self._meter.book_with, work)

    def _over_budget(self) -> End | None:
        with translation.override(self.claim.cell.language):
            return budgets.refusal(self.claim.cell.owner_id)

    def _failure(self, sentence: Callable[[], str]) -> Ending:
        with translation.override(self.claim.cell.language):
            return Ending(error=storable(sentence()))
