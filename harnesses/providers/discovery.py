"""Asking providers what they offer. Pages read only what was stored of it."""

import asyncio
import logging
import re
from collections.abc import Sequence
from contextlib import aclosing

from django.utils import timezone

from harnesses.contract import End, Fault, Reasoning, Task, Text, Turn
from harnesses.models import MAX_MODEL_ID, Api, Provider
from harnesses.providers.addresses import Address
from harnesses.providers.connection import Connection
from harnesses.providers.failures import Failure
from harnesses.providers.model import Model
from harnesses.providers.offers import Offer, offers
from harnesses.providers.wires import anthropic_messages
from nodes.inputs import storable
from nodes.live import runtime
from nodes.patches import Json

log = logging.getLogger(__name__)

MAX_MODELS = 2000
LISTING_SECONDS = 15
GREETING_SECONDS = 40  # A local server loads the model first. The page waits for 60.
_NOT_FOR_CHAT = re.compile(r"(?i)embed|rerank|whisper|\btts\b|dall-e|gpt-image|moderation")


async def list_models(address: Address) -> dict[str, Json]:
    """The traits of each model that can chat, by its id."""
    connection, anthropic = await Connection.open(address), address.api == Api.ANTHROPIC
    try:
        if deployment := connection.endpoint.deployment:
            return {deployment: {}}
        async with asyncio.timeout(LISTING_SECONDS):
            listing = await connection.get("/v1/models?limit=1000" if anthropic else "/models")
        entries = listing if isinstance(listing, list) else listing["data"] or []
        return {
            storable(entry["id"]): anthropic_messages.traits(entry) if anthropic else {}
            for entry in entries[:MAX_MODELS]
            if len(entry["id"]) <= MAX_MODEL_ID and not _NOT_FOR_CHAT.search(entry["id"])
        }
    except TimeoutError:
        raise Failure(End(Fault.UNREACHABLE)) from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Failure(End(Fault.MODEL_MISSING)) from None
    finally:
        await connection.close()


async def greet(address: Address, model: str) -> None:
    """Have `model` begin an answer, since OpenRouter lists models for a wrong key too."""
    connection = await Connection.open(address)
    greeting = Model(connection, model, {}).step(Task(0, "", [Turn("user", "Say OK.")]))
    try:
        async with asyncio.timeout(GREETING_SECONDS), aclosing(greeting) as events:
            async for event in events:
                if isinstance(event, Text | Reasoning):
                    return
    except TimeoutError:
        raise Failure(End(Fault.UNREACHABLE)) from None
    finally:
        await connection.close()


async def refresh(among: Sequence[Offer]) -> list[End]:
    """Store what each provider lists now. One that fails keeps its last list."""
    return await asyncio.gather(*map(_refresh, among))


def refresh_soon() -> None:
    """Refresh all providers in the background. Call it from any thread."""
    runtime.soon(lambda: runtime.spawn(_refresh_all()))


async def _refresh_all() -> None:
    try:
        await refresh(await runtime.read(offers))
    except runtime.OUTAGE:
        log.warning("The providers' models cannot be stored now.")


async def _refresh(offer: Offer) -> End:
    row, end = offer.row, End()
    try:
        row.models = await list_models(offer.address)
    except Failure as failure:
        end = failure.end
    row.checked_at, row.fault = timezone.now(), end.fault or ""
    await runtime.write(_store, offer)
    return end


def _store(offer: Offer) -> None:
    row = offer.row
    found = {"models": row.models, "checked_at": row.checked_at, "fault": row.fault}
    if offer.environment:
        place = {"api": row.api, "base_url": row.base_url}
        Provider.objects.update_or_create(name=row.name, defaults=found | place)
    else:  # Unless an admin has moved it meanwhile.
        Provider.objects.filter(pk=row.pk, base_url=row.base_url).update(**found)
