"""A process's part in running rounds: it claims them, keeps their leases and hands them over."""

import asyncio
import logging
import secrets
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import partial

from django.conf import settings
from django.db import connections

from harnesses import registry
from nodes.live import runtime
from nodes.live.subscriptions import listen
from nodes.patches import Json
from threads.changes import wakeups
from threads.engine import delegation, fairness, leases, titles, watcher
from threads.engine.executor import Round
from threads.engine.ticks import Ticker
from threads.engine.watcher import Lease

log = logging.getLogger(__name__)

BATCH = 16  # Few enough that the first of a crowd ask their model while the rest are claimed.
SWEEP_SECONDS = 1
HAND_OVER_SECONDS = 5


class RoundWorker:
    """`start` and `stop` block, and are for any thread but the event loop's."""

    def __init__(self) -> None:
        self.id = secrets.token_hex(8)
        self._rounds: dict[Lease, Round] = {}
        self._running: set[asyncio.Task[None]] = set()
        self._ticker = Ticker()
        self._shares = fairness.Shares()
        self._woken = asyncio.Event()
        self._to_collect = False  # A sub-thread may have come to rest.
        self._leased = threading.Event()
        self._stopping = threading.Event()
        self._stopped = threading.Event()
        # A thread, so that a busy event loop never looks like a dead worker.
        self._heart = threading.Thread(target=self._beat, name="leases", daemon=True)

    def start(self) -> None:
        self._work = asyncio.run_coroutine_threadsafe(self._run(), runtime.loop())
        self._heart.start()
        wakeups.wake_local_worker = self.wake

    def wake(self) -> None:
        runtime.soon(self._woken.set)

    def stop(self) -> None:
        """Hand the running rounds over to whichever worker is there, now or later."""
        wakeups.wake_local_worker = None
        self._stopping.set()
        self.wake()
        with suppress(TimeoutError):
            self._work.result(2 * HAND_OVER_SECONDS)
        self._stopped.set()
        self._heart.join(HAND_OVER_SECONDS)

    async def _run(self) -> None:
        orders = runtime.spawn(listen(wakeups.worker_group(self.id), self._take_order))
        sweep_at = 0.0
        while not self._stopping.is_set():
            self._woken.clear()
            try:
                if time.monotonic() >= sweep_at:
                    sweep_at = time.monotonic() + SWEEP_SECONDS
                    await self._reconcile()
                    self._to_collect = True
                if self._to_collect:
                    self._to_collect = False
                    await runtime.write(delegation.collect)
                await self._claim()
            except runtime.OUTAGE as error:
                log.warning("Cannot claim rounds: %s", error)
            except Exception:
                log.exception("Cannot claim rounds")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), sweep_at - time.monotonic())
        orders.cancel()
        for round in self._rounds.values():
            round.obey(None)
        if self._running:  # Those that had their answer get to store it.
            await asyncio.wait(self._running, timeout=HAND_OVER_SECONDS)
        for harness in registry.HARNESSES.values():
            await harness.close()

    async def _claim(self) -> None:
        room = settings.MESH_MAX_ROUNDS - len(self._rounds)
        if room <= 0 or not self._leased.is_set():
            return
        crashes = {round.claim.crashes for round in self._rounds.values()}
        self._shares.running = Counter(r.claim.thread.asker_id for r in self._rounds.values())
        claims, more = await runtime.write(
            watcher.claim_due, self.id, min(room, BATCH), crashes, self._shares
        )
        for claim in claims:
            self._rounds[claim.lease] = round = Round(claim, self._ticker)
            self._running.add(task := runtime.spawn(round.run()))
            task.add_done_callback(partial(self._forget, round))
        if more:
            self._woken.set()

    def _forget(self, round: Round, task: asyncio.Task[None]) -> None:
        if (
            round.claim.crashes
            or len(self._rounds) >= settings.MESH_MAX_ROUNDS - fairness.reserve()
        ):
            self._woken.set()  # It may have kept another round waiting.
        if round.claim.thread.awaited_by:
            self._to_collect = True
            self._woken.set()
        if round.is_settled and titles.is_due(round.claim):
            runtime.spawn(titles.give(round.claim.cell, round.model))
        self._running.discard(task)
        del self._rounds[round.lease]

    async def _reconcile(self) -> None:
        """Make the rounds here and the leases in the database agree, whatever hints were lost."""
        rounds = dict(self._rounds)
        held = await runtime.write(leases.held, self.id)
        for lease, round in rounds.items():
            round.obey(held.get(lease))
        for lease in held.keys() - rounds.keys():
            await runtime.write(leases.release, lease)

    def _take_order(self, order: Json) -> None:
        if round := self._rounds.get(Lease(*order["lease"])):
            round.obey(True if order["type"] == "stop" else None)

    def _beat(self) -> None:
        runtime.leave_pool()
        renewed = unbroken_since = -float("inf")
        while not self._stopped.is_set():
            try:
                runtime.reconnecting(partial(leases.renew, self.id))
                now = time.monotonic()
                if now - renewed > leases.LEASE_SECONDS or not self._leased.is_set():
                    unbroken_since = now
                    self._leased.set()
                    self.wake()
                renewed = now
                # After an outage every lease looks lapsed, so the others first get time to renew.
                steady = now - unbroken_since >= 2 * leases.RENEW_SECONDS
                if steady and runtime.reconnecting(leases.release_lapsed):
                    self.wake()
            except Exception as error:
                self._leased.clear()
                log.warning("Cannot renew leases: %s", error)
            self._stopped.wait(leases.RENEW_SECONDS)
        with suppress(*runtime.OUTAGE):  # Then the leases lapse instead.
            leases.hand_over(self.id)
        connections.close_all()
