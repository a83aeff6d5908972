"""Which provider the site uses: the environment's, or else the one that an admin stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.conf import settings

from harnesses.models import Provider
from nodes.live import runtime

OPENAI = "https://api.openai.com/v1"


@dataclass(frozen=True)
class Address:
    base_url: str
    key: str = field(repr=False)


@dataclass(frozen=True)
class Current:
    address: Address
    default_model: str
    models: Sequence[str] = ()


def from_environment() -> Current | None:
    if not (settings.OPENAI_BASE_URL or settings.OPENAI_API_KEY):
        return None
    address = Address(settings.OPENAI_BASE_URL or OPENAI, settings.OPENAI_API_KEY)
    return Current(address, settings.MESH_MODEL)


def stored() -> Current | None:
    row = Provider.objects.first()
    if row is None:
        return None
    address = Address(row.base_url, row.key)
    return Current(address, settings.MESH_MODEL or row.default_model, row.models)


def configured() -> Current | None:
    return from_environment() or stored()


async def current_provider() -> Current | None:
    return from_environment() or await runtime.read(stored)
