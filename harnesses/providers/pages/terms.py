"""Models' prices and who may use them, for admins."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from harnesses.models import ModelTerms
from harnesses.providers.offers import offers
from nodes.errors import BadInput

PRICES = ["input_price", "output_price", "cache_read_price", "cache_write_price"]
PER_MILLION = _("For a million tokens. An empty cache price is the same as the input’s.")


class ModelInput(forms.TextInput):
    """Suggests the models that the providers offer."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        field = super().render(name, value, {**(attrs or {}), "list": "models"}, renderer)
        known = ((model, offer.row.name) for offer in offers() for model in offer.row.offered)
        options = format_html_join("", '<option value="{}">{}</option>', known)
        return format_html('{}<datalist id="models">{}</datalist>', field, options)


class TermsForm(forms.ModelForm[ModelTerms]):
    class Meta:
        widgets = {"model": ModelInput({"class": "vTextField"})}

    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("groups") and not self.cleaned_data.get("restricted"):
            self.add_error("restricted", _("Tick this, or choose no groups."))


@admin.register(ModelTerms)
class TermsAdmin(admin.ModelAdmin[ModelTerms]):
    form = TermsForm
    fieldsets = [
        (None, {"fields": ["provider", "model"]}),
        (_("Prices"), {"fields": [*PRICES], "description": PER_MILLION}),
        (_("Who may use it"), {"fields": ["restricted", "groups"]}),
    ]
    filter_horizontal = ["groups"]
    list_display = ["__str__", *PRICES, "who"]
    list_select_related = ["provider"]
    search_fields = ["model", "provider__name"]
    ordering = ["provider", "model"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ModelTerms]:
        return super().get_queryset(request).prefetch_related("groups")

    @admin.display(description=_("Who may use it"))
    def who(self, terms: ModelTerms) -> str:
        if not terms.restricted:
            return str(_("Everyone"))
        return ", ".join(group.name for group in terms.groups.all()) or str(_("Nobody"))

    def save_model(self, request: HttpRequest, obj: ModelTerms, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        provider = obj.provider
        if obj.model not in ("", provider.default_model, settings.MESH_MODEL, *provider.offered):
            sentence = _("%(provider)s does not list “%(model)s”. Check its spelling.")
            messages.warning(request, sentence % {"provider": provider, "model": obj.model})

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        raise BadInput("Models can be searched, but not filtered.")
