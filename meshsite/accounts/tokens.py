"""API tokens. Only a digest is stored, so a token is shown once."""

import hashlib
import secrets

from django.utils.translation import gettext as _
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from meshsite.models import ApiToken, User


def issue(user: User) -> str:
    token = f"mesh_{secrets.token_urlsafe(32)}"
    ApiToken.objects.create(user=user, digest=_digest(token))
    return token


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        for user in User.objects.filter(tokens__digest=_digest(key), is_active=True):
            return user, None
        raise AuthenticationFailed(_("This API token is not valid."))


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
