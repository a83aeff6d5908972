import asyncio
from typing import Any

from channels_redis import pubsub  # type: ignore[import-untyped]


class RedisLayer(pubsub.RedisPubSubChannelLayer):  # type: ignore[misc]
    """Groups across processes. Channels' own layer also subscribes each channel at Redis, and
    keeps it for ever if its listener leaves, or Redis fails, ahead of its first `receive`."""

    def _get_layer(self) -> Any:
        if (loop := asyncio.get_running_loop()) not in self._layers:
            self._layers[loop] = _Groups(*self._args, **self._kwargs, channel_layer=self)
        return self._layers[loop]


class _Groups(pubsub.RedisPubSubLoopLayer):  # type: ignore[misc]
    """A channel is in one group, and gets nothing but that group's messages."""

    async def _subscribe_to_channel(self, channel: str) -> None:
        self.channels[channel] = asyncio.Queue()

    async def group_add(self, group: str, channel: str) -> None:
        # Shielded, or Redis could get a command that the layer takes for unsent.
        await asyncio.shield(super().group_add(group, channel))

    async def group_discard(self, group: str, channel: str) -> None:
        self.channels.pop(channel, None)
        await asyncio.shield(super().group_discard(group, channel))
