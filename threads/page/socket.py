"""The chat page's WebSocket. It watches one thread, or the composer of a chat not yet begun."""

from contextlib import aclosing, suppress
from functools import partial

from django.utils.translation import gettext as _

from nodes import access, allowances
from nodes.errors import BadInput, Refusal, Unavailable
from nodes.inputs import parse_object
from nodes.live import runtime
from nodes.live.sockets import PageSocket, data
from nodes.live.subscriptions import Snapshot, follow
from nodes.patches import Json, apply
from threads import audience, composers, reading, shapes
from threads.models import Thread
from threads.page import commands, crowds, excerpts, rendering, sidebar
from threads.page.frames import ThreadFrames
from threads.page.turnstile import Turnstile

_turnstile = Turnstile()


class ChatSocket(PageSocket):
    _path = ""
    _at = ""  # The message that the page was opened at, or has stepped to.
    _hidden = False

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if not self.signed_in:
            return
        ref, reply = None, {}
        try:
            fields = parse_object(text_data or bytes_data or "")
            ref, action = fields.pop("ref", None), str(fields.pop("action", ""))
            fields.pop("headers", None)  # HTMX adds them.
            allowances.spend(self.user.pk)
            if action == "watch":
                self._at = str(fields.get("at") or "")
                await self._open(str(fields.get("path")), fields.get("version"))
            elif action == "hide":
                self._hidden = bool(fields.get("hidden"))
            elif action != "ping":
                self._at = str(fields.pop("at", self._at))
                reply = await self._perform(action, fields)
        except (Refusal, *runtime.OUTAGE) as error:
            refusal = error if isinstance(error, Refusal) else Unavailable(error)
            await self.send(data(ref=ref, code=refusal.code, detail=str(refusal)))
        else:
            if ref is not None:
                await self.send(data(ref=ref, **reply))

    def hint_frame(self, hint: Json) -> str:
        return sidebar.frame(hint, None if self._hidden else self._path)

    async def _perform(self, action: str, fields: Json) -> Json:
        """On the open chat, or on the `path` of a message that the tab has yet to deliver."""
        if not (path := str(fields.pop("path", self._path))):
            raise BadInput(_("This page has no chat open."))
        if action == "send":
            await _turnstile.enter()
        thread = await self.write(partial(commands.perform, action, self.user, path, fields))
        if not isinstance(thread, Thread) or thread.path == path:
            return {}
        if path == self._path:
            await self._show_address(thread.path)
            self.run("node", self._follow_thread(thread, None))
        return {"started": thread.path}

    async def _open(self, path: str, version: object) -> None:
        """Watch `path`. A page that names its `version` is fresh; any other may be out of date."""
        self._path, user = "", self.user
        self.cancel("node")
        if composers.is_composer(user, path):
            node = await self.read(partial(composers.node, user, path))
            self.run("node", self._follow_composer(node.pk, path))
        else:
            node = thread = await self.read(partial(reading.find, user, path))
            self.run("node", self._follow_thread(thread, version))
        self._path = node.path

    async def _follow_thread(self, thread: Thread, shown_version: object) -> None:
        await self._relay(thread, shown_version, {})
        await self._gone()

    async def _follow_sub_thread(self, element: str, path: str) -> None:
        with suppress(Refusal):
            thread = await self.read(partial(reading.find, self.user, path))
            await self._relay(thread, None, {"element": element})

    async def _relay(self, thread: Thread, shown_version: object, place: Json) -> None:
        """Show a thread's changes, and its running sub-threads', for as long as it can be read."""
        while True:
            following: set[str] = set()
            try:
                async with aclosing(audience.watch(self.user, thread, rendering.WINDOW)) as stream:
                    async for news in stream:
                        if isinstance(news, Snapshot):
                            frames = crowds.frames_for(thread.pk, news.document | place)
                            if news.version != shown_version:
                                await self._show(thread, news.document | place)
                            shown_version = None
                        elif news and not frames.can_show(news):
                            break
                        elif news:
                            for frame in frames.show(news):
                                await self.send(frame)
                        if isinstance(news, Snapshot) or (news and news.patch):
                            following = self._follow_only(frames.sub_threads, following)
                    else:
                        return
            finally:
                self._follow_only({}, following)

    def _follow_only(self, sub_threads: dict[str, str], following: set[str]) -> set[str]:
        for element in following - sub_threads.keys():
            self.cancel(element)
        for element in sub_threads.keys() - following:
            self.run(element, self._follow_sub_thread(element, sub_threads[element]))
        return set(sub_threads)

    async def _show(self, thread: Thread, document: Json) -> None:
        is_the_page = "element" not in document
        if is_the_page and document["path"] != self._path:  # Its folder was moved.
            await self._show_address(document["path"])
        if is_the_page and self._at:
            document = await self.read(partial(excerpts.including, self._at, thread, document))
        await self.send(ThreadFrames.everything(document))
        if is_the_page and "composer" in document:
            await self.send(data(draft=document["composer"]))

    async def _show_address(self, path: str) -> None:
        self._path = path
        await self.send(data(opened=path, url=shapes.page_url(path)))

    async def _follow_composer(self, node_id: int, path: str) -> None:
        draft: Json = {}
        stream = follow(self.user, node_id, partial(composers.snapshot, node_id))
        async with aclosing(stream):
            async for news in stream:
                if isinstance(news, Snapshot):
                    draft = news.document
                elif news:
                    draft = apply(draft, news.patch.get("content", {}))
                if news and composers.subject(self.user, path):
                    inherited = await self.read(partial(composers.inherited, self.user, path))
                    await self.send(data(draft=inherited | draft))
                elif news:
                    await self.send(data(draft=draft))
        await self._gone()

    async def _gone(self) -> None:
        if await self.still_signed_in():
            refusal = access.missing(self._path)
            await self.send(data(code=refusal.code, detail=str(refusal)))
