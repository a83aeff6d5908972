"""Server-sent events."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import cast

from django.http import StreamingHttpResponse

from nodes.api.later import release_thread
from nodes.live import runtime
from nodes.live.subscriptions import News, Snapshot
from nodes.patches import Json

KEEP_ALIVE = ":\n\n"  # Keeps proxies from closing a quiet stream.


def event_stream(events: AsyncGenerator[str, None]) -> StreamingHttpResponse:
    async def body() -> AsyncIterator[str]:
        release_thread()
        # Django drops a body whose client left while it was being sent, and does not close it.
        sending = cast(asyncio.Task[object], asyncio.current_task())
        sending.add_done_callback(lambda _task: runtime.spawn(events.aclose()))
        async for event in events:
            yield event

    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(body(), content_type="text/event-stream", headers=headers)


async def as_events(
    node_id: int, stream: AsyncGenerator[News, None], held: str | None
) -> AsyncGenerator[str, None]:
    """An id names the node too, since another may since have taken its path."""

    def event(name: str, data: Json) -> str:
        return f"event: {name}\ndata: {json.dumps(data)}\n"

    async with aclosing(stream):
        async for news in stream:
            if news is None or (event_id := f"{node_id}-{news.version}") == held:
                yield KEEP_ALIVE
                continue
            if isinstance(news, Snapshot):
                events = [event("snapshot", news.document)]
            else:
                events = [event("append", append._asdict()) for append in news.appends]
                if news.patch:
                    events.append(event("patch", news.patch | {"version": news.version}))
                events += [event("item", item._asdict()) for item in news.items]
            yield "\n".join(events) + f"id: {event_id}\n\n"
            held = event_id
