"""What the runtimes share: a slot, a key, a home, and another try after a broken stream."""

import asyncio
import logging
import os
import traceback
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, nullcontext
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol, cast

from django.conf import settings
from django.utils.translation import gettext as _

from harnesses.contract import Command, End, Event, Fault, Retract, Step, Task, Working
from harnesses.progress import Progress
from harnesses.providers import failures, tidying
from harnesses.providers.model import PASSING, RETRY_SECONDS
from harnesses.providers.quirks import Quirk
from harnesses.runtimes import logins
from harnesses.runtimes.home import Home
from harnesses.runtimes.slots import Slots
from nodes.live import runtime

log = logging.getLogger(__name__)

# A runtime that retried these itself would repeat text, or ask the model to go on from half of it.
BROKEN = {Fault.CUT_STREAM, Fault.EMPTY_STREAM, Fault.STREAM_ERROR}
LONGEST_RETRY_SECONDS = PASSING[Fault.RATE_LIMIT]  # A longer wait is the engine's.
# A signal that stops the server often reaches its runtimes too. Those rounds are handed over.
HAND_OVER_SECONDS = 1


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
        async with _asides() if task.is_aside else nullcontext():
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
        waits, progress = iter(RETRY_SECONDS), Progress(task)
        while True:
            end = End(Fault.RUNTIME_DIED)
            async with aclosing(self._attempt(progress.task, key)) as events:
                async for event in events:
                    if isinstance(event, End):
                        end = event
                        break
                    yield event
                    progress.note(event)
                    if isinstance(event, Step):
                        waits = iter(RETRY_SECONDS)
            if end.fault not in BROKEN or (wait := next(waits, None)) is None:
                break
            await asyncio.sleep(wait)
            yield Retract()
            progress.note(Retract())
        if end.fault is Fault.RUNTIME_DIED:
            await asyncio.sleep(HAND_OVER_SECONDS)
        yield replace(end, detail=end.detail.replace(key, "…"))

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
    return End(Fault.BAD_LOGIN) if end.fault is Fault.BAD_KEY else end  # No admin can help.


@cache
def _slots() -> Slots:
    return Slots(settings.MESH_MAX_RUNTIMES)


@cache
def _asides() -> asyncio.Lock:
    """They take turns at one slot, so that the titles of many new chats leave the rest free."""
    return asyncio.Lock()
