"""The chat page's WebSocket. It watches one thread, or the composer of a chat not yet begun."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import aclosing, suppress
from functools import partial
from typing import Any, TypeVar

from channels.generic.websocket import AsyncWebsocketConsumer
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.translation import gettext as _

from nodes import access
from nodes import operations as nodes
from nodes.errors import BadInput, Refusal, Unavailable
from nodes.inputs import parse_object
from nodes.live import runtime
from nodes.live.changes import user_group
from nodes.live.subscriptions import Snapshot, follow, listen
from nodes.live.visitors import Visitor
from nodes.patches import Json, apply
from threads import composers, reading, shapes
from threads.models import Status, Thread
from threads.page import commands, rendering
from threads.page.frames import ThreadFrames, data, swap

log = logging.getLogger(__name__)

T = TypeVar("T")

SIGNED_OUT = 4401
TRY_AGAIN = 4503
LOGIN_CHECK_SECONDS = 60

# A crowd's commands enter the writers' line a few at a time, so claims and ticks get their turns.
_commands = asyncio.Semaphore(4)


class ChatSocket(AsyncWebsocketConsumer):
    channel_layer_alias = "none"  # Subscriptions have channels of their own.

    async def connect(self) -> None:
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._path = ""
        self._visitor = Visitor(self.scope)
        if not self._visitor.is_from_this_site():
            return await self.close()
        translation.activate(self._visitor.language)
        try:
            user = await runtime.read(self._visitor.user)
        except runtime.OUTAGE:
            return await self.close()
        await self.accept()
        if user is None:
            return await self._sign_out()
        self._user = user
        self._run("hints", self._follow_hints())

    async def disconnect(self, code: int) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def dispatch(self, message: Any) -> None:
        """Without Channels' hop to a thread before each message, which no handler here needs."""
        await getattr(self, message["type"].replace(".", "_"))(message)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if "hints" not in self._tasks:
            return
        ref, reply = None, {}
        try:
            fields = parse_object(text_data or bytes_data or "")
            ref, action = fields.pop("ref", None), str(fields.pop("action", ""))
            fields.pop("headers", None)  # HTMX adds them.
            if action == "watch":
                await self._open(str(fields.get("path")), fields.get("version"))
            else:
                reply = await self._perform(action, fields)
        except (Refusal, *runtime.OUTAGE) as error:
            refusal = error if isinstance(error, Refusal) else Unavailable()
            await self.send(data(ref=ref, code=refusal.code, detail=str(refusal)))
        else:
            if ref is not None:
                await self.send(data(ref=ref, **reply))

    async def _perform(self, action: str, fields: Json) -> Json:
        """On the open chat, or on the `path` of a message that the tab has yet to deliver."""
        if not (path := str(fields.pop("path", self._path))):
            raise BadInput(_("This page has no chat open."))
        work = partial(commands.perform, action, self._user, path, fields)
        async with _commands:
            thread = await runtime.write(self._in_language, work)
        if not isinstance(thread, Thread) or thread.path == path:
            return {}
        if path == self._path:
            self._path = thread.path
            url = shapes.page_url(thread.path)
            await self.send(data(opened=thread.path, url=url, name=thread.name))
            self._run("node", self._follow_thread(thread.pk, None))
        return {"started": thread.path}

    async def _open(self, path: str, version: object) -> None:
        """Watch `path`. A page that names its `version` is fresh; any other may be out of date."""
        self._path, user = "", self._user
        if "node" in self._tasks:
            self._tasks["node"].cancel()
        if composers.is_composer(user, path):
            node = await self._read(partial(composers.node, user, path))
            self._run("node", self._follow_composer(node.pk))
        else:
            node = await self._read(partial(reading.find, user, path))
            self._run("node", self._follow_thread(node.pk, version))
        self._path = node.path
        if version is None:
            threads = await self._read(partial(rendering.thread_list, user, node.path))
            await self.send(swap("threads", "innerMorph", threads))

    async def _follow_thread(self, thread_id: int, shown_version: object) -> None:
        snapshot = partial(reading.snapshot, thread_id, rendering.WINDOW)
        while True:
            async with aclosing(follow(self._user, thread_id, snapshot)) as stream:
                async for news in stream:
                    if isinstance(news, Snapshot):
                        frames = ThreadFrames(news.document)
                        if news.version != shown_version:
                            await self.send(frames.everything(news.document))
                            await self.send(data(draft=news.document["composer"]))
                        shown_version = None
                    elif news and not frames.can_show(news):
                        break
                    elif news:
                        for frame in frames.show(news):
                            await self.send(frame)
                else:
                    return await self._gone()

    async def _follow_composer(self, node_id: int) -> None:
        draft: Json = {}
        async with aclosing(
            follow(self._user, node_id, partial(nodes.snapshot, node_id))
        ) as stream:
            async for news in stream:
                if isinstance(news, Snapshot):
                    draft = news.document["content"]
                elif news:
                    draft = apply(draft, news.patch.get("content", {}))
                if news:
                    await self.send(data(draft=draft))
        await self._gone()

    async def _follow_hints(self) -> None:
        """Keep the thread list current, show notifications, and notice the end of the login."""
        inbox: asyncio.Queue[Json] = asyncio.Queue(1000)

        def offer(hint: Json) -> None:
            with suppress(asyncio.QueueFull):
                inbox.put_nowait(hint)

        async def remind() -> None:
            while True:
                await asyncio.sleep(LOGIN_CHECK_SECONDS)
                offer({"type": "login_changed"})

        self._run("listening", listen(user_group(self._user.pk), offer))
        self._run("reminding", remind())
        while True:
            hint = await inbox.get()
            if hint["type"] != "login_changed":
                await self.send(self._hint_frame(hint))
                continue
            with suppress(*runtime.OUTAGE):
                if await runtime.read(self._visitor.user) is None:
                    return await self._sign_out()

    def _hint_frame(self, hint: Json) -> str:
        if hint["type"] == "unlisted":
            return swap(f"thread-{hint['id']}", "delete")
        if hint["type"] == "notified":
            if hint["notification"]["thread"] == self._path:
                return ""
            return swap("toasts", "beforeend", render_to_string("chat/notification.html", hint))
        row = hint["row"]
        html, element = rendering.thread_row(row, self._path), f"thread-{row['id']}"
        if row["status"] == Status.DONE:
            return swap(element, "delete") + swap("done-threads", "afterbegin", html)
        if hint["raised"]:
            return swap(element, "delete") + swap("threads", "afterbegin", html)
        return swap(element, "outerMorph", html)

    async def _gone(self) -> None:
        if await runtime.read(self._visitor.user) is None:
            return await self._sign_out()
        refusal = access.missing(self._path)
        await self.send(data(code=refusal.code, detail=str(refusal)))

    async def _sign_out(self) -> None:
        tasks, self._tasks = self._tasks, {}
        await self.send(data(code="not_authenticated", detail=_("You are signed out.")))
        await self.close(SIGNED_OUT)
        for task in tasks.values():
            task.cancel()

    def _run(self, name: str, work: Coroutine[Any, Any, None]) -> None:
        """Run `work` beside the socket, in place of any earlier task of that name."""
        if earlier := self._tasks.get(name):
            earlier.cancel()
        self._tasks[name] = task = asyncio.create_task(work)
        task.add_done_callback(self._close_if_failed)

    def _close_if_failed(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            log.error("A page's socket failed", exc_info=error)
            runtime.spawn(self.close(TRY_AGAIN))

    async def _read(self, work: Callable[[], T]) -> T:
        return await runtime.read(self._in_language, work)

    def _in_language(self, work: Callable[[], T]) -> T:
        with translation.override(self._visitor.language):
            return work()
