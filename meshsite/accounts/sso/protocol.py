"""Where django-allauth hands over. It checks the provider's answer, and stores nothing."""

import logging
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.contrib.auth import login
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from meshsite.accounts import joining
from meshsite.accounts.pages.base import account_of
from meshsite.accounts.sso import identities
from nodes.errors import Forbidden, Refusal

log = logging.getLogger(__name__)


class Failed(Refusal):
    status, code = 401, "sso_failed"

    def __init__(self, cause: object) -> None:
        log.warning("Single sign-on failed: %s", cause)
        super().__init__(_("Single sign-on did not succeed. Try again, or tell your admin."))


class Endpoints(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def get_callback_url(self, request: HttpRequest, app: Any) -> str:
        site = settings.MESH_ORIGIN or request.build_absolute_uri("/").rstrip("/")
        return f"{site}{reverse('sso-callback')}"


class Provider(OpenIDConnectProvider):  # type: ignore[misc]
    oauth2_adapter_class = Endpoints


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        answer, purpose = sociallogin.account.extra_data, sociallogin.state["data"]
        token, info = answer.get("id_token", {}), answer["userinfo"]
        if token.get("sub") != info["sub"]:
            raise Failed("the ID token is missing, or about someone else")
        if purpose.get("connect") not in (None, request.user.pk):
            raise Forbidden(_("You are signed out."))
        user = identities.account_for(
            token | info,  # Providers differ in which of the two holds the groups.
            joining.open_invitations().filter(pk=purpose.get("invitation")).first(),
            account_of(request) if purpose.get("connect") else None,
        )
        login(request, user)
        raise ImmediateHttpResponse(redirect(sociallogin.state["next"]))

    def on_authentication_error(self, request: HttpRequest, provider: Any, **details: Any) -> None:
        """An exception's text can quote the provider's answer, so the log has only its kind."""
        if error := details["exception"]:
            raise Failed(type(error).__name__)
        raise Failed(repr(request.GET.get("error", "an unknown state")[:50]))
