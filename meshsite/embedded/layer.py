import asyncio
import secrets
from typing import Any

from channels.layers import BaseChannelLayer


class InProcessLayer(BaseChannelLayer):
    """Groups within one event loop. Channels' own in-memory layer copies every message, and
    scans every channel, on each send. As with Redis, a channel ends when its reader is cancelled.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._queues: dict[str, asyncio.Queue[dict[str, Any]]] = {}
        self._groups: dict[str, set[str]] = {}

    async def new_channel(self) -> str:
        self._queues[channel := secrets.token_hex(8)] = asyncio.Queue()
        return channel

    async def send(self, channel: str, message: dict[str, Any]) -> None:
        if queue := self._queues.get(channel):
            queue.put_nowait(message)

    async def receive(self, channel: str) -> dict[str, Any]:
        try:
            return await self._queues[channel].get()
        except asyncio.CancelledError:
            del self._queues[channel]
            raise

    async def group_add(self, group: str, channel: str) -> None:
        self._groups.setdefault(group, set()).add(channel)

    async def group_discard(self, group: str, channel: str) -> None:
        self._groups.get(group, set()).discard(channel)
        if not self._groups.get(group):
            self._groups.pop(group, None)

    async def group_send(self, group: str, message: dict[str, Any]) -> None:
        for channel in self._groups.get(group, ()):
            await self.send(channel, message)
