"""Running one claimed round: a harness's events become stored state here, and only here."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import aclosing, suppress
from functools import partial

from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext as _

from harnesses import registry
from harnesses.contract import End, Fault, Reasoning, Step, Task, Text, ToolCall, ToolResult, Usage
from harnesses.diagnoses import diagnosis
from nodes.inputs import storable
from nodes.live import runtime
from nodes.live.changes import Field
from nodes.patches import Json
from threads.agents import finding
from threads.changes.edits import Fenced
from threads.engine import history, journal, settling
from threads.engine.outcome import Ending, Verdict
from threads.engine.ticks import Ticker
from threads.engine.unsaved import Unsaved
from threads.engine.watcher import Claim

log = logging.getLogger(__name__)

# How long to wait for a limit when the provider does not say.
LIMIT_SECONDS = {Fault.RATE_LIMIT: 20, Fault.DAILY_LIMIT: 3600}
RETRY_SECONDS = 0.5


class Round:
    def __init__(self, claim: Claim, ticker: Ticker) -> None:
        cell = claim.cell
        self.claim, self.lease = claim, claim.lease
        self.unsaved = Unsaved(cell, claim.replaces)
        self._ticker = ticker
        self._usage: Json = {"input_tokens": cell.input_tokens, "output_tokens": cell.output_tokens}
        self._step, self._step_has_calls = cell.steps, False
        self._begun: set[Field] = set()
        self._stopped = self._abandoned = False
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
        await asyncio.wait([self._answering])
        await self._ticker.withdraw(self)
        ending = self._ending()
        if ending is None:
            return None
        # Only an attempt that finished takes back an earlier one's text with none of its own.
        last = self.unsaved.appends(even_if_empty=ending == Ending())
        with suppress(Fenced):
            while True:
                try:
                    return await runtime.write(
                        settling.settle, *self.lease, ending, last, self._usage
                    )
                except Fenced:
                    raise
                except Exception as error:  # The answer is in hand, so it outwaits an outage.
                    log.warning("Round %s cannot settle: %s", self.lease, type(error).__name__)
                if self._abandoned:
                    return None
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

    async def _answer(self) -> Ending:
        claim, cell = self.claim, self.claim.cell
        found = finding.SHIPPED.get(cell.agent.casefold().removeprefix("agent/"))
        instructions = found and found.agent.instructions
        if instructions is None:
            return self._failure(lambda: _("There is no agent “%(name)s”.") % {"name": cell.agent})
        seconds = settings.MESH_ROUND_SECONDS
        try:
            async with asyncio.timeout(seconds) as limit:
                earlier = await history.load(*self.lease, claim.history_before)
                said = [*earlier, *claim.latest]
                end = await self._follow(
                    Task(cell.owner_id, instructions, said, model=cell.requested_model or None)
                )
        except history.Unseen as unseen:
            return self._failure(partial(str, unseen))
        except TimeoutError:
            if not limit.expired():
                raise
            return self._failure(
                lambda: _("The round timed out after %(seconds)d seconds.") % {"seconds": seconds}
            )
        if end.fault is None:
            return Ending()
        wait = LIMIT_SECONDS.get(end.fault)
        return Ending(
            error=self._failure(partial(diagnosis, end)).error,
            verdict=Verdict.NO_OUTPUT
            if end.fault is Fault.EMPTY_STREAM and not self._step
            else None,
            retry_seconds=wait and (end.retry_after or wait),
        )

    async def _follow(self, task: Task) -> End:
        async with aclosing(registry.resolve(self.claim.cell.harness).run(task)) as events:
            async for event in events:
                match event:
                    case Text():
                        self._write("text", event.text)
                    case Reasoning():
                        self._write("reasoning", event.text)
                    case Usage():
                        self._count(event)
                    case Step():
                        for call in event.calls:
                            await self._record_call(call)
                        self._step_has_calls = False
                        for call in event.calls:
                            result = ToolResult(False, f"Error: there is no tool {call.name!r}.")
                            await runtime.write(journal.record_result, *self.lease, call.id, result)
                            event.results.append(result)
                    case End():
                        return event
        return End(Fault.CUT_STREAM)

    def _write(self, field: Field, text: str) -> None:
        self.unsaved.add(field, text)
        self._ticker.schedule(self, at_once=field not in self._begun)
        self._begun.add(field)

    def _count(self, usage: Usage) -> None:
        self._usage["model"] = storable(usage.model)[:255]
        for name in ("input_tokens", "output_tokens"):
            if (tokens := getattr(usage, name)) is not None:
                self._usage[name] = min(max(int((self._usage[name] or 0) + tokens), 0), 2**62)

    async def _record_call(self, call: ToolCall) -> None:
        if not self._step_has_calls:
            self._step, self._step_has_calls = self._step + 1, True
        await self._ticker.withdraw(self)
        text = self.unsaved.appends(even_if_empty=True)
        await runtime.write(journal.record_call, *self.lease, call, self._step, text, self._usage)
        self.unsaved.confirm(text)

    def _failure(self, sentence: Callable[[], str]) -> Ending:
        with translation.override(self.claim.cell.language):
            return Ending(error=storable(sentence()))
