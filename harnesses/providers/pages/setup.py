"""The page on which a superuser connects a provider and makes it the default."""

import re
from itertools import count

from asgiref.sync import async_to_sync
from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters

from harnesses.diagnoses import diagnosis
from harnesses.models import MAX_MODEL_ID, Api, Provider
from harnesses.providers import discovery
from harnesses.providers.addresses import ENVIRONMENT_NAMES, PRESETS, Address, trimmed
from harnesses.providers.failures import Failure
from harnesses.providers.offers import offers
from harnesses.providers.pages.fields import AddressField, KeyField, problem
from nodes import audit
from nodes.pages.forms import go
from nodes.pages.views import user_of


class ProviderForm(forms.Form):
    api = forms.ChoiceField(choices=Api.choices)
    base_url = AddressField(max_length=500)
    key = KeyField(required=False)
    model = forms.CharField(required=False, max_length=MAX_MODEL_ID)


@sensitive_post_parameters("key")
@login_required
def provider_page(request: HttpRequest) -> HttpResponse:
    if not user_of(request).is_superuser:  # Everyone's messages will go there.
        raise PermissionDenied
    connected = offers()
    stored = [offer.row for offer in connected if not offer.environment]
    if request.method != "POST":
        context = {
            "connected": connected,
            "provider": stored[0] if stored else Provider(),
            "presets": PRESETS,
            "apis": Api.choices,
            "fixed_model": settings.MESH_MODEL,
        }
        return render(request, "provider/page.html", context)
    # Only the result is swapped in, so the key stays in its field and is never sent back.
    form = ProviderForm(request.POST)
    if not form.is_valid():
        return render(request, "provider/result.html", {"problem": problem(form)})
    api, url, key, model = (form.cleaned_data[name] for name in form.fields)
    url = trimmed(api, url)
    # Another address is another provider, so a stored key never goes to it.
    same = (row for row in stored if (row.api, trimmed(api, row.base_url)) == (api, url))
    provider = next(same, Provider(api=api, base_url=url))
    address = Address(api, url, key or provider.key)
    try:
        provider.models = async_to_sync(discovery.list_models)(address)
        models = provider.offered
        if not ("save" in request.POST and model in models):
            return render(request, "provider/result.html", {"provider": provider, "models": models})
        async_to_sync(discovery.greet)(address, model)
    except Failure as failure:
        return render(request, "provider/result.html", {"problem": diagnosis(failure.end)})
    provider.name, provider.key = provider.name or _free_name(address), address.key
    provider.is_default, provider.default_model = True, model
    provider.checked_at, provider.fault = timezone.now(), ""
    provider.save()
    audit.record(user_of(request), "admin_changed", f"provider #{provider.pk}")
    return go("new-chat")


def _free_name(address: Address) -> str:
    taken = {*Provider.objects.values_list("name", flat=True), *ENVIRONMENT_NAMES}
    base = re.sub(r"[^\w.]+", "-", address.label)[:45]
    names = (f"{base}-{number}" if number > 1 else base for number in count(1))
    return next(name for name in names if name not in taken)
