"""What every page's WebSocket shares: its origin, its login, and tasks that end with it."""

import asyncio
import json
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from channels.generic.websocket import AsyncWebsocketConsumer
from django.utils import translation
from django.utils.html import format_html
from django.utils.translation import gettext as _

from nodes import allowances
from nodes.live import runtime
from nodes.live.changes import user_group
from nodes.live.subscriptions import listen
from nodes.live.visitors import Visitor
from nodes.patches import Json

log = logging.getLogger(__name__)

T = TypeVar("T")

SIGNED_OUT = 4401
TRY_AGAIN = 4503
LOGIN_CHECK_SECONDS = 60


def swap(target: str, how: str, html: str = "") -> str:
    """A frame for HTMX. `target` is an element's id, and `html` comes from a template."""
    return format_html('<hx-partial id="{}" hx-swap="{}">{}</hx-partial>', target, how, html)


def data(**fields: object) -> str:
    """A frame for the page's own scripts."""
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))


class PageSocket(AsyncWebsocketConsumer):
    channel_layer_alias = "none"  # Subscriptions have channels of their own.
    signed_in = False

    async def connect(self) -> None:
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._visitor = Visitor(self.scope)
        if not self._visitor.is_from_this_site():
            return await self.close()
        translation.activate(self._visitor.language)
        try:
            user = await runtime.read(self._visitor.user)
        except runtime.OUTAGE:
            return await self.close()
        allowances.identify(user.pk if user else None)
        await self.accept()
        if user is None:
            return await self._sign_out()
        self.user, self.signed_in = user, True
        self.run("hints", self._follow_hints())

    async def disconnect(self, code: int) -> None:
        for task in [*self._tasks.values()]:
            task.cancel()

    async def dispatch(self, message: Any) -> None:
        """Without Channels' hop to a thread before each message, which no handler here needs."""
        await getattr(self, message["type"].replace(".", "_"))(message)

    def hint_frame(self, hint: Json) -> str:
        """What the page shows of a hint to its user, if anything."""
        return ""

    async def still_signed_in(self) -> bool:
        if await runtime.read(self._visitor.user) is None:
            await self._sign_out()
        return self.signed_in

    def run(self, name: str, work: Coroutine[Any, Any, None]) -> None:
        """Run `work` beside the socket, in place of any earlier task of that name."""
        self.cancel(name)
        self._tasks[name] = task = asyncio.create_task(work)
        task.add_done_callback(self._close_if_failed)

    def cancel(self, name: str) -> None:
        if task := self._tasks.pop(name, None):
            task.cancel()

    async def read(self, work: Callable[[], T]) -> T:
        return await runtime.read(self._in_language, work)

    async def write(self, work: Callable[[], T]) -> T:
        return await runtime.write(self._in_language, work)

    async def _follow_hints(self) -> None:
        inbox: asyncio.Queue[Json] = asyncio.Queue(1000)

        def offer(hint: Json) -> None:
            with suppress(asyncio.QueueFull):
                inbox.put_nowait(hint)

        async def remind() -> None:
            while True:
                await asyncio.sleep(LOGIN_CHECK_SECONDS)
                offer({"type": "login_changed"})

        self.run("listening", listen(user_group(self.user.pk), offer))
        self.run("reminding", remind())
        while True:
            hint = await inbox.get()
            if hint["type"] == "login_changed":
                with suppress(*runtime.OUTAGE):
                    await self.still_signed_in()
            elif frame := self.hint_frame(hint):
                await self.send(frame)

    async def _sign_out(self) -> None:
        self.signed_in = False
        await self.send(data(code="not_authenticated", detail=_("You are signed out.")))
        await self.close(SIGNED_OUT)
        await self.disconnect(SIGNED_OUT)

    def _close_if_failed(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            log.error("A page's socket failed", exc_info=error)
            runtime.spawn(self.close(TRY_AGAIN))

    def _in_language(self, work: Callable[[], T]) -> T:
        with translation.override(self._visitor.language):
            return work()
