from contextlib import aclosing, suppress
from functools import partial
from urllib.parse import parse_qs

from django.template.loader import render_to_string
from django.utils.html import format_html

from nodes import access, operations
from nodes.errors import Refusal
from nodes.live.sockets import PageSocket, swap
from nodes.live.subscriptions import Snapshot, follow
from nodes.pages.previews import content_of
from nodes.patches import Json, apply


class NodeSocket(PageSocket):
    """Keeps the node at `?path=` current on its page."""

    async def connect(self) -> None:
        await super().connect()
        if self.signed_in:
            [path, *_] = parse_qs(self.scope["query_string"].decode()).get("path", [""])
            self.run("node", self._follow(path))

    async def _follow(self, path: str) -> None:
        with suppress(Refusal):
            node = await self.read(partial(access.find, access.node_at, self.user, path))
            shown: Json = {}
            stream = follow(self.user, node.pk, partial(operations.snapshot, node.pk))
            async with aclosing(stream):
                async for news in stream:
                    if news is None:
                        continue
                    shown = (
                        news.document if isinstance(news, Snapshot) else apply(shown, news.patch)
                    )
                    html = await self.read(partial(self._render, shown, path))
                    await self.send(swap("content", "innerMorph", html))
        gone = format_html('<p class="problem">{}</p>', access.missing(path))
        await self.send(swap("content", "innerHTML", gone))

    def _render(self, node: Json, opened_at: str) -> str:
        context = content_of(node) | {"moved_to": node["path"] != opened_at and node["path"]}
        return render_to_string("workspace/content.html", context)
