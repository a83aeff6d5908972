"""The page on which users enter keys of their own, for the providers that take them."""

from django import forms
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from harnesses.models import OwnKey
from harnesses.providers.offers import Offer, offers, own_keys
from harnesses.providers.pages.fields import KeyField, problem
from harnesses.secrets import seal
from nodes.access import User
from nodes.errors import BadInput, Conflict, Refusal
from nodes.pages.views import user_of


class KeyForm(forms.Form):
    key = KeyField()


@sensitive_post_parameters("key")
@never_cache
@login_required
def own_keys_page(request: HttpRequest) -> HttpResponse:
    user, refusal = user_of(request), None
    among = [offer for offer in offers() if offer.row.takes_own_keys]
    if request.method == "POST":
        try:
            _change(user, among, request)
            return redirect("own-keys")
        except Refusal as error:
            refusal = error
    context = {"offers": among, "stored": own_keys(user.pk, among), "problem": refusal}
    return render(request, "provider/keys.html", context, status=refusal.status if refusal else 200)


def _change(user: User, among: list[Offer], request: HttpRequest) -> None:
    shown = request.POST.get("provider"), request.POST.get("address")
    row = next((o.row for o in among if (o.row.name, o.row.base_url) == shown), None)
    if row is None:
        raise Conflict(_("This provider has changed. Check its address, and try again."))
    if "remove" in request.POST:
        OwnKey.objects.filter(user_id=user.pk, provider=row).delete()
        return
    form = KeyForm(request.POST)
    if not form.is_valid():
        raise BadInput(problem(form))
    values = {"base_url": row.base_url, "encrypted_key": seal(form.cleaned_data["key"])}
    OwnKey.objects.update_or_create(user_id=user.pk, provider=row, defaults=values)
