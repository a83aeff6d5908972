"""What the runtimes share: a slot, a key, a home, and another try after a broken stream."""

import asyncio
import logging
import os
import traceback
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol, cast

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from harnesses.contract import (
    Command,
    End,
    Event,
    Fault,
    Reasoning,
    Retract,
    Step,
    Task,
    Text,
    Turn,
    Working,
)
from harnesses.providers import failures, tidying
from harnesses.providers.quirks import Quirk
from harnesses.runtimes import logins
from harnesses.runtimes.home import Home
from harnesses.runtimes.slots import Slots
from nodes.live import runtime

log = logging.getLogger(__name__)

# A runtime that retried these itself would repeat text, or ask the model to go on from half of it.
BROKEN = {Fault.CUT_STREAM, Fault.EMPTY_STREAM, Fault.STREAM_ERROR}
RETRY_SECONDS = (0.5, 1.0)
LONGEST_RETRY_SECONDS = 5  # A longer wait is the engine's, which holds no slot.
# A signal that stops the server often reaches its runtimes too. Those rounds are handed over.
HAND_OVER_SECONDS = 1
KEY_REFUSED = gettext_lazy("The provider refused the one that is stored.")


class Session(Protocol):
    """A module that speaks to one runtime through its SDK."""

    def converse(self, task: Task, key: str, home: Home) -> AsyncGenerator[Event, None]:
        """Start the runtime in `home`, and yield events up to an `End`."""


class Runtime(ABC):
    id: str
    display_name: str
    supports_agent_selection = False
    requires_install = True
    commands: Sequence[Command] = (logins.LOGIN, logins.LOGOUT)
    efforts: Sequence[str]
    sdk: str  # The package that an extra installs.
    session: str  # The module that imports it, which takes too long for start-up or the loop.

    _loaded: Session | None = None

    @property
    def key_hint(self) -> str:
        return _("Use your key for the provider that this site’s admin has chosen.")

    @abstractmethod
    def program(self) -> Path: ...

    @abstractmethod
    def environment(self, key: str) -> dict[str, str]: ...

    def defect(self) -> str:
        if not find_spec(self.sdk):
            return _("Its SDK is not installed on this server.")
        if not (self.program().is_file() and os.access(self.program(), os.X_OK)):
            return _("Its runtime is missing on this server.")
        return ""

    async def run(self, task: Task) -> AsyncGenerator[Event, None]:
        key = await runtime.read(logins.key_of, task.user_id, self)
        if not key:
            yield End(Fault.NO_LOGIN)
            return
        slot = _slots().ask(task.user_id)
        try:
            while not (await asyncio.wait([slot], timeout=1))[0]:
                yield Working()
            async with aclosing(self._attempts(task, key)) as events:
                async for event in events:
                    yield event
        finally:
            _slots().leave(slot)

    async def close(self) -> None:  # noqa: B027
        """Nothing outlives a run."""

    async def _attempts(self, task: Task, key: str) -> AsyncGenerator[Event, None]:
        waits, stale = iter(RETRY_SECONDS), False
        said: list[str] = []
        while True:
            end = End(Fault.RUNTIME_DIED)
            async with aclosing(self._attempt(task, key)) as events:
                async for event in events:
                    if isinstance(event, End):
                        end = event
                        break
                    # Not sooner, so that a failure keeps the text that there is.
                    if stale and isinstance(event, Text | Reasoning | Step):
                        said, stale = [], False
                        yield Retract()
                    yield event
                    if isinstance(event, Text):
                        said.append(event.text)
                    elif isinstance(event, Step):
                        calls = list(zip(event.calls, event.results, strict=True))
                        turn = Turn("assistant", "".join(said), calls, memo=event.memo)
                        task = replace(task, history=[*task.history, turn])
                        waits, said = iter(RETRY_SECONDS), []
            if end.fault not in BROKEN or (wait := next(waits, None)) is None:
                break
            stale = True
            await asyncio.sleep(wait)
        if end.fault is Fault.RUNTIME_DIED:
            await asyncio.sleep(HAND_OVER_SECONDS)
        elif stale and not end.fault:
            yield Retract()
        yield replace(end, detail=end.detail.replace(key, "…")) if key in end.detail else end

    async def _attempt(self, task: Task, key: str) -> AsyncGenerator[Event, None]:
        """The life of one process. It ends without an `End` if the process does."""
        try:
            if not self._loaded:
                self._loaded = cast(Session, await asyncio.to_thread(import_module, self.session))
            tidied = await asyncio.to_thread(tidying.tidy, task, self.id, {Quirk.CALLS_NEED_TOOLS})
            home = await asyncio.to_thread(
                Home, task.user_id, self.program(), self.environment(key)
            )
            try:
                async with aclosing(self._loaded.converse(tidied, key, home)) as events:
                    async for event in events:
                        yield self._untidied(event, task) if isinstance(event, Step) else event
            finally:
                await asyncio.to_thread(home.remove)
        except Exception as error:  # The SDKs raise plain ones, whose text can quote the thread.
            why = repr(error) if isinstance(error, OSError | ImportError) else type(error).__name__
            place = traceback.extract_tb(error.__traceback__)[-1]
            log.warning("%s failed: %s at %s:%s", self.id, why, place.filename, place.lineno)

    def _untidied(self, step: Step, task: Task) -> Step:
        """It shares `results` with the session's step."""
        names = {tidying.tool_name(tool.name): tool.name for tool in task.tools}
        calls = [replace(call, name=names.get(call.name, call.name)) for call in step.calls]
        return Step(calls, step.memo and tidying.memo(self.id, step.memo), step.results)


def refused(status: int, error: object) -> End:
    end = failures.refused(status, error, {}, "").end
    # The key is the user's own, so no admin can help.
    return End(Fault.NO_LOGIN, cast(str, KEY_REFUSED)) if end.fault is Fault.BAD_KEY else end


@cache
def _slots() -> Slots:
    return Slots(settings.MESH_MAX_RUNTIMES)
