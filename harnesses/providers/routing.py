"""From a task's pick to the model that answers it, with whose key."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import NamedTuple

from django.conf import settings
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from harnesses.contract import End, Event, Fault, Notice, Prices, Tariff, Task
from harnesses.models import Api, OwnKey, OwnKeys
from harnesses.providers import discovery
from harnesses.providers.addresses import Address
from harnesses.providers.connection import Connection
from harnesses.providers.failures import Failure
from harnesses.providers.model import Model
from harnesses.providers.offers import SEPARATOR, Offer, Pick, default, offers, own_keys, resolve
from harnesses.providers.terms import Terms
from nodes.live import runtime

SUBSTITUTED = _("The model {picked} is not available, so {used} took its place.")


class Connections:
    """One for each provider, kept open between runs."""

    def __init__(self) -> None:
        self._opened: dict[Address, asyncio.Future[Connection]] = {}

    async def to(self, address: Address) -> Connection:
        opening = self._opened.get(address)
        if opening is None or (opening.done() and opening.exception()):
            self._opened[address] = asyncio.ensure_future(Connection.open(address))
        return await asyncio.shield(self._opened[address])  # Other runs may be waiting for it.

    async def close(self) -> None:
        while self._opened:
            with suppress(Exception):  # It may never have opened.
                await (await self._opened.popitem()[1]).close()


class _Site(NamedTuple):
    offers: list[Offer]
    keys: dict[str, OwnKey]
    terms: Terms


class Route:
    """One run's way to a model: the picked one, or the default if its provider has only that."""

    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._model: Model | None = None
        self._own_key = False

    async def step(self, task: Task) -> AsyncGenerator[Event, None]:
        try:
            async with aclosing(
                self._model.step(task) if self._model else self._first(task)
            ) as run:
                async for event in run:
                    yield event
        except Failure as failure:
            if failure.end.fault is Fault.BAD_KEY and self._own_key:
                raise Failure(End(Fault.BAD_OWN_KEY)) from None
            raise

    async def _first(self, task: Task) -> AsyncGenerator[Event, None]:
        site = await _site(task)
        usual = default(site.offers)
        picked = resolve(task.model, site.offers) if task.model else usual
        missing = Failure(End(Fault.MODEL_MISSING, task.model or ""))
        if picked and (
            picked == usual or not site.terms.may_be_evaded_by(picked.offer.row, picked.model)
        ):
            try:
                model = await self._reach(picked, site)
                yield self._tariff(picked, site)
                async with aclosing(model.step(task)) as events:
                    async for event in events:
                        yield event
                return
            except Failure as failure:
                if failure.end.fault is not Fault.MODEL_MISSING:
                    raise
                missing = failure
        if not (task.model or usual):
            raise Failure(End(Fault.NO_MODEL, ", ".join(site.offers[0].row.offered[:20])))
        # Never another provider's: they may have picked this one to keep their words at home.
        if not (usual and picked and usual.offer is picked.offer) or usual == picked:
            raise missing
        model = await self._reach(usual, site)
        yield self._tariff(usual, site)
        yield Notice(format_lazy(SUBSTITUTED, picked=task.model, used=usual.model))
        async with aclosing(model.step(task)) as events:
            async for event in events:
                yield event

    async def _reach(self, pick: Pick, site: _Site) -> Model:
        row, own = pick.offer.row, site.keys.get(pick.offer.row.name)
        if not site.terms.allow(row, pick.model):
            raise Failure(End(Fault.MODEL_BARRED, pick.model))
        if own is None and row.own_keys == OwnKeys.REQUIRED:
            raise Failure(End(Fault.NO_OWN_KEY))
        connection = await self._connections.to(pick.offer.address)
        if own:  # One that can no longer be read must not become the site's.
            connection = connection.with_key(own.key or "none")
        self._own_key = own is not None
        self._model = Model(connection, pick.model, row.models.get(pick.model, {}))
        return self._model

    def _tariff(self, pick: Pick, site: _Site) -> Tariff:
        row = pick.offer.row
        prices = Prices() if self._own_key else site.terms.prices(row, pick.model)
        return Tariff(row.name, pick.model, prices)


async def _site(task: Task) -> _Site:
    site = await runtime.glance(_read, task.user_id)
    if not site.offers:
        raise Failure(End(Fault.NO_PROVIDER))
    if needed := _lists_needed(task.model or settings.MESH_MODEL, site.offers):
        ends = await discovery.refresh(needed)
        if not (task.model or default(site.offers)) and ends[0].fault:
            raise Failure(ends[0])
    return site


def _read(user_id: int) -> _Site:
    among = offers()
    return _Site(among, own_keys(user_id, among), Terms(user_id))


def _lists_needed(wanted: str, among: list[Offer]) -> list[Offer]:
    """Those that this run cannot do without. Once the site has started, there are none."""
    pick = resolve(wanted, among) if wanted else default(among)
    if not (wanted or pick):  # Its only model may have been installed a moment ago.
        return among[:1]
    unasked = [offer for offer in among if not offer.row.checked_at]
    bare = wanted and SEPARATOR not in wanted
    if bare and len(among) > 1 and not any(wanted in offer.row.offered for offer in among):
        return unasked  # Any of them may have it.
    # Anthropic's list says how each model thinks.
    return [o for o in unasked if pick and o is pick.offer and o.row.api == Api.ANTHROPIC]
