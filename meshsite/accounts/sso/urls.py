from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from meshsite.accounts import joining
from meshsite.accounts.pages.base import ConfirmingForm
from meshsite.accounts.sso.protocol import Endpoints, Failed


@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    secret, then = request.GET.get("invitation"), request.GET.get("next", "")
    if not (then.startswith("/") and url_has_allowed_host_and_scheme(then, None)):
        then = reverse("new-chat")
    return _to_provider(
        request, then, invitation=joining.invitation_for(secret).pk if secret else None
    )


@never_cache
@login_required
def connect(request: HttpRequest) -> HttpResponse:
    """It goes on by a link, since the content security policy lets no form lead off the site."""
    form = ConfirmingForm(request)
    context = {"title": _("Connect single sign-on"), "form": form, "sso": settings.MESH_OIDC_LABEL}
    if form.is_valid():
        context["link"] = _to_provider(request, reverse("account"), connect=form.user.pk)[
            "Location"
        ]
    return render(request, "accounts/form.html", context)


@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    response: HttpResponse = OAuth2CallbackView.adapter_view(Endpoints(request, "sso"))(request)
    return response


def _to_provider(request: HttpRequest, then: str, **purpose: int | None) -> HttpResponse:
    provider = Endpoints(request, "sso").get_provider()
    try:
        response: HttpResponse = provider.redirect(request, "login", then, purpose)
    except (OSError, KeyError) as error:  # Its discovery document is out of reach, or is none.
        raise Failed(type(error).__name__) from None
    return response


urlpatterns = [
    path("login", sign_in, name="sso"),
    path("connect", connect, name="sso-connect"),
    path("callback", callback, name="sso-callback"),
]
