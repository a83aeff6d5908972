"""Keys of a user's own, for the providers that take them."""

from django import forms
from django.utils.translation import gettext as _

from harnesses.models import OwnKey, Provider
from harnesses.providers.offers import Offer, offers
from harnesses.providers.pages.fields import KeyField, problem
from harnesses.secrets import seal
from nodes.errors import BadInput, Conflict


class _KeyForm(forms.Form):
    key = KeyField()


def taken_by() -> list[Offer]:
    return [offer for offer in offers() if offer.row.takes_own_keys]


def provider_at(name: str | None, address: str | None) -> Provider:
    """By its address too, so that a key never goes to one that its user has not seen."""
    for offer in taken_by():
        if (offer.row.name, offer.row.base_url) == (name, address):
            return offer.row
    raise Conflict(_("This provider has changed. Check its address, and try again."))


def store(user_id: int, provider: Provider, key: str) -> None:
    if not (form := _KeyForm({"key": key})).is_valid():
        raise BadInput(problem(form))
    values = {"base_url": provider.base_url, "encrypted_key": seal(form.cleaned_data["key"])}
    OwnKey.objects.update_or_create(user_id=user_id, provider=provider, defaults=values)


def remove(user_id: int, provider_name: str) -> None:
    OwnKey.objects.filter(user_id=user_id, provider__name=provider_name).delete()
