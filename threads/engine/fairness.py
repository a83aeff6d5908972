"""Whose round a worker takes next, so that one user's crowd holds up nobody else."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import count

from django.conf import settings
from django.db.models import QuerySet

from threads.models import Thread


def reserve() -> int:
    """The last of a worker's slots, which are kept for users who hold few."""
    return math.ceil((settings.MESH_MAX_ROUNDS - 1) / 10)


class Shares:
    """One worker's account of whom it serves."""

    def __init__(self) -> None:
        self.running = Counter[int]()  # Rounds by user. The worker sets it ahead of a claim.
        self._served: dict[int, int] = {}  # When each last had a turn, while there is a queue.
        self._clock = count(1)

    def next_batch(
        self, batch: list[Thread], due: Callable[[], QuerySet[Thread]], limit: int
    ) -> list[Thread]:
        """Up to `limit` of the threads that are `due`, locked. `batch` is the oldest of them."""
        locked = {thread.pk: thread for thread in batch}
        if len(batch) < limit:
            self._served.clear()
        elif not self._are_all_new([thread.asker_id for thread in batch]):
            waiting = self._in_turn(due().values_list("pk", "asker"))
            if ahead := set(waiting[:limit]) - locked.keys():
                others = due().select_for_update(skip_locked=True).filter(pk__in=ahead)
                locked |= {thread.pk: thread for thread in others}
            batch = [locked[pk] for pk in waiting if pk in locked]
        return self._admit(batch, limit)

    def _are_all_new(self, users: Sequence[int]) -> bool:
        """Then nobody behind them has a better claim, and the rest of the queue goes unread."""
        known = any(user in self.running or user in self._served for user in users)
        return not known and len(set(users)) == len(users)

    def _in_turn(self, waiting: Iterable[tuple[int, int]]) -> list[int]:
        """First whoever would hold the fewest, then whoever's last turn is longest ago."""
        held, ranks = self.running.copy(), {}
        for pk, user in waiting:
            ranks[pk] = held[user], self._served.get(user, 0)
            held[user] += 1
        return sorted(ranks, key=ranks.__getitem__)

    def _admit(self, threads: Iterable[Thread], limit: int) -> list[Thread]:
        held, admitted = self.running.copy(), list[Thread]()
        open_to_all = settings.MESH_MAX_ROUNDS - reserve() - held.total()
        for thread in threads:
            holds_few = held[thread.asker_id] < reserve() / 10
            if len(admitted) < limit and (len(admitted) < open_to_all or holds_few):
                admitted.append(thread)
                held[thread.asker_id] += 1
                self._served[thread.asker_id] = next(self._clock)
        return admitted
