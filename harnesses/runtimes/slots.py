"""The cap on runtimes. Users take turns, so that one user's crowd holds up nobody else."""

import asyncio
from collections import deque


class Slots:
    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: dict[int, deque[asyncio.Future[None]]] = {}  # By user, in turn.

    def ask(self, user_id: int) -> asyncio.Future[None]:
        """Done once the slot is theirs. Pass it to `leave` either way."""
        slot = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(user_id, deque()).append(slot)
        self._hand_out()
        return slot

    def leave(self, slot: asyncio.Future[None]) -> None:
        if not slot.cancel():
            self._free += 1
            self._hand_out()

    def _hand_out(self) -> None:
        while self._free and self._waiting:
            queue = self._waiting.pop(user_id := next(iter(self._waiting)))
            if not (slot := queue.popleft()).cancelled():
                slot.set_result(None)
                self._free -= 1
            if queue:
                self._waiting[user_id] = queue
