"""The page on which users enter keys of their own, for the providers that take them."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from harnesses.providers.offers import own_keys
from harnesses.providers.pages import keys
from nodes.access import User
from nodes.errors import Refusal
from nodes.pages.views import user_of


@sensitive_post_parameters("key")
@never_cache
@login_required
def own_keys_page(request: HttpRequest) -> HttpResponse:
    user, refusal = user_of(request), None
    among = keys.taken_by()
    if request.method == "POST":
        try:
            _change(user, request)
            return redirect("own-keys")
        except Refusal as error:
            refusal = error
    context = {"offers": among, "stored": own_keys(user.pk, among), "problem": refusal}
    return render(request, "provider/keys.html", context, status=refusal.status if refusal else 200)


def _change(user: User, request: HttpRequest) -> None:
    provider = keys.provider_at(request.POST.get("provider"), request.POST.get("address"))
    if "remove" in request.POST:
        keys.remove(user.pk, provider.name)
    else:
        keys.store(user.pk, provider, request.POST.get("key", ""))
