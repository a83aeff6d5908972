"""All of a provider's settings, for admins. A key can be written and never read."""

from typing import Any

from asgiref.sync import async_to_sync
from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from harnesses.contract import End, Fault
from harnesses.diagnoses import diagnosis
from harnesses.models import MAX_MODEL_ID, Provider
from harnesses.providers import discovery
from harnesses.providers.addresses import ENVIRONMENT_NAMES, from_environment, trimmed
from harnesses.providers.failures import Failure
from harnesses.providers.offers import offers
from harnesses.providers.pages.fields import AddressField, KeyField
from nodes.errors import BadInput
from nodes.pages.views import user_of

CHOICES = ["is_default", "default_model", "only_models", "own_keys"]


class ProviderForm(forms.ModelForm[Provider]):
    key = KeyField(required=False, help_text=_("Leave empty to keep the stored key"))
    remove_key = forms.BooleanField(required=False, label=_("Remove the stored key"))

    class Meta:
        model = Provider
        fields = ["name", "api", "base_url", *CHOICES]
        field_classes = {"base_url": AddressField}

    def clean_name(self) -> str:
        if (name := str(self.cleaned_data["name"])) in ENVIRONMENT_NAMES:
            raise forms.ValidationError(_("This name is kept for the environment’s provider."))
        return name

    def clean_only_models(self) -> str:
        models = dict.fromkeys(self.cleaned_data["only_models"].split())
        if any(len(model) > MAX_MODEL_ID for model in models):
            sentence = _("A model’s id can be at most %(limit)d characters long.")
            raise forms.ValidationError(sentence % {"limit": MAX_MODEL_ID})
        return "\n".join(models)

    def clean(self) -> None:
        super().clean()
        given, row = self.cleaned_data, self.instance
        if self.errors or "base_url" not in given:
            return
        given["base_url"] = trimmed(given["api"], given["base_url"])
        moved = (given["api"], given["base_url"]) != (row.api, row.base_url)
        if given["key"] or given.get("remove_key") or (moved and not row.key):
            row.key = given["key"]
        elif moved:
            self.add_error("key", _("The address has changed. Enter the key again, or remove it."))
        if moved:
            row.models, row.checked_at, row.fault = {}, None, ""


@admin.register(Provider)
class ProviderAdmin(admin.ModelAdmin[Provider]):
    form = ProviderForm
    list_display = ["name", "api", "base_url", "default", "model_count", "own_keys", "state"]
    ordering = ["pk"]
    actions = ["test"]

    def get_fields(self, request: HttpRequest, obj: Provider | None = None) -> list[Any]:
        place = ["name", "api", "base_url"]
        if obj is None:
            return [*place, "key", *CHOICES]
        key = ["key", "remove_key"] if _may_move(request, obj) else []
        return [*place, *key, *CHOICES, "state", "checked_at", "listed"]

    def get_readonly_fields(self, request: HttpRequest, obj: Provider | None = None) -> list[str]:
        place = ["api", "base_url"] if obj and not _may_move(request, obj) else []
        return ["name", *place, "state", "checked_at", "listed"] if obj else []

    def has_add_permission(self, request: HttpRequest) -> bool:
        return user_of(request).is_superuser

    def save_model(self, request: HttpRequest, obj: Provider, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        transaction.on_commit(discovery.refresh_soon)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """A filter in the URL would reveal a sealed key bit by bit."""
        raise BadInput("Providers cannot be filtered.")

    @admin.display(description=_("Default provider"))
    def default(self, row: Provider) -> str:
        return "✓" if [row] == [offer.row for offer in offers()[:1]] else ""

    @admin.display(description=_("Models"))
    def model_count(self, row: Provider) -> int:
        return len(row.offered)

    @admin.display(description=_("Models"))
    def listed(self, row: Provider) -> str:
        return ", ".join(sorted(row.models)) or "–"

    @admin.display(description=_("State"))
    def state(self, row: Provider) -> str:
        if row.name in ENVIRONMENT_NAMES and row.name not in from_environment():
            return str(_("No longer set in the environment"))
        if row.fault:
            return diagnosis(End(Fault(row.fault)))
        return str(_("Reachable") if row.checked_at else _("Not checked yet"))

    @admin.action(description=_("Test the connection"), permissions=["change"])
    def test(self, request: HttpRequest, rows: QuerySet[Provider]) -> None:
        chosen = [offer for offer in offers() if offer.row in rows]
        for offer, listing in zip(chosen, async_to_sync(discovery.refresh)(chosen), strict=True):
            row = offer.row
            try:
                if model := row.default_model or next(iter(row.offered), ""):
                    async_to_sync(discovery.greet)(offer.address, model)
                    messages.success(
                        request, f"{row}: " + _("%(model)s answered.") % {"model": model}
                    )
                else:
                    empty = _(
                        "The server answers, but has no models yet. Install one, then test again."
                    )
                    messages.error(request, f"{row}: {diagnosis(listing) or empty}")
            except Failure as failure:
                messages.error(request, f"{row}: {diagnosis(failure.end)}")


def _may_move(request: HttpRequest, row: Provider) -> bool:
    """Whoever owns the address, or the account behind the key, can read everyone's messages."""
    return user_of(request).is_superuser and row.name not in ENVIRONMENT_NAMES
