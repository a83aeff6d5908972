"""Which providers the site has, and which of them a picked model means. No call leaves here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.conf import settings
from django.db.models import QuerySet

from harnesses.models import OwnKey, OwnKeys, Provider
from harnesses.providers.addresses import (
    ENV_ANTHROPIC,
    ENV_OPENAI,
    ENVIRONMENT_NAMES,
    Address,
    from_environment,
)
from harnesses.providers.terms import Terms
from nodes.access import User
from nodes.sql.prepared import prepared

SEPARATOR = "::"  # Model ids hold "/", ":" and "@" themselves.


@dataclass(frozen=True)
class Offer:
    """A provider as this process sees it. The environment's has a row for what is known of it."""

    row: Provider
    environment: Address | None = None

    @property
    def address(self) -> Address:
        return self.environment or Address(self.row.api, self.row.base_url, self.row.key)

    @property
    def label(self) -> str:
        return self.environment.label if self.environment else self.row.name


class Pick(NamedTuple):
    offer: Offer
    model: str

    @property
    def id(self) -> str:
        return f"{self.offer.row.name}{SEPARATOR}{self.model}"


@prepared
def _rows() -> QuerySet[Provider]:
    return Provider.objects.order_by("pk")


@prepared
def _own_keys(user_id: int) -> QuerySet[OwnKey]:
    return OwnKey.objects.filter(user_id=user_id)


def offers() -> list[Offer]:
    """The default provider comes first."""
    rows = {row.name: row for row in _rows()}
    found = [Offer(row) for name, row in rows.items() if name not in ENVIRONMENT_NAMES]
    for name, address in from_environment().items():
        row = rows.get(name) or Provider(name=name, api=address.api)
        if row.base_url != address.base_url:  # What it knew was of another server.
            row.base_url, row.models, row.checked_at = address.base_url, {}, None
        found.append(Offer(row, address))
    # A shell often has ANTHROPIC_API_KEY for other programs, so it takes no chats unasked.
    rank = {ENV_OPENAI: -1, ENV_ANTHROPIC: 1}
    return sorted(found, key=lambda offer: (not offer.row.is_default, rank.get(offer.row.name, 0)))


def own_keys(user_id: int, among: Sequence[Offer]) -> dict[str, OwnKey]:
    """By provider name. A key counts only at the address for which it was entered."""
    names = {(o.row.pk, o.row.base_url): o.row.name for o in among if o.row.takes_own_keys}
    keys = _own_keys(user_id) if names else []
    return {name: key for key in keys if (name := names.get((key.provider_id, key.base_url)))}


def resolve(picked: str, among: Sequence[Offer]) -> Pick | None:
    """A bare id that nobody lists goes to the default provider, where it may be an alias."""
    name, qualified, model = picked.partition(SEPARATOR)
    if qualified:
        offer = next((offer for offer in among if offer.row.name == name), None)
    else:
        model = picked
        offer = next(
            (offer for offer in among if model in offer.row.offered), next(iter(among), None)
        )
    if not (offer and model) or (offer.row.only_models and model not in offer.row.offered):
        return None
    return Pick(offer, model)


def default(among: Sequence[Offer]) -> Pick | None:
    if settings.MESH_MODEL or not among:
        return resolve(settings.MESH_MODEL, among)
    first, models = among[0], among[0].row.offered
    # Among several, a guess could be the dearest one.
    model = first.row.default_model or (models[0] if len(models) == 1 else "")
    return Pick(first, model) if model else None


class Choice(NamedTuple):
    id: str  # What a message's `model` takes.
    model: str
    provider: str  # Its label.


@dataclass(frozen=True)
class Choices:
    groups: dict[str, list[Choice]]  # By the provider's label, the default provider first.
    default: Choice | None
    has_provider: bool
    takes_own_keys: bool

    @property
    def all(self) -> list[Choice]:
        return [choice for group in self.groups.values() for choice in group]


def choices(user: User) -> Choices:
    """The models that `user` can pick."""
    among = offers()
    keys, usual = own_keys(user.pk, among), default(among)
    terms = Terms(user.pk)
    if usual and not terms.allow(usual.offer.row, usual.model):
        usual = None
    groups: dict[str, list[Choice]] = {}
    for offer in among:
        if offer.row.own_keys != OwnKeys.REQUIRED or offer.row.name in keys:
            models = offer.row.offered
            if usual and usual.offer is offer and usual.model not in models:
                models = [usual.model, *models]
            for model in models:
                if terms.allow(offer.row, model):
                    groups.setdefault(offer.label, []).append(_choice(Pick(offer, model)))
    takes_keys = any(offer.row.takes_own_keys for offer in among)
    return Choices(groups, _choice(usual) if usual else None, bool(among), takes_keys)


def _choice(pick: Pick) -> Choice:
    return Choice(pick.id, pick.model, pick.offer.label)
