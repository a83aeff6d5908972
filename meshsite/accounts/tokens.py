"""API tokens. Only a digest is stored, so a token is shown once."""

import hashlib
import secrets
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from meshsite.models import ApiToken, User
from nodes import allowances, audit
from nodes.errors import Forbidden
from nodes.live import runtime
from nodes.live.subscriptions import check_now

USE_PRECISION = timedelta(minutes=5)  # So that using a token is not a write for each request.


def issue(
    user: User, name: str = "", *, read_only: bool = False, expires_at: datetime | None = None
) -> str:
    secret = f"mesh_{secrets.token_urlsafe(32)}"
    user.tokens.create(digest=digest(secret), name=name, read_only=read_only, expires_at=expires_at)
    return secret


@transaction.atomic
def revoke(actor: User | None, token: ApiToken) -> None:
    audit.record(actor, "token_revoked", f"#{token.pk}", user_id=token.user_id)
    token.delete()
    check_now()


def authenticate(header: str) -> tuple[User, ApiToken] | None:
    """Whose valid token an Authorization header holds. It reads the database.

    What the returned user follows live ends when the token does.
    """
    scheme, _space, secret = header.strip().partition(" ")
    if scheme.lower() != "bearer":
        return None
    for token in ApiToken.valid().filter(digest=digest(secret.strip())).select_related("user"):
        if not token.used_at or timezone.now() - token.used_at > USE_PRECISION:
            runtime.soon(runtime.spawn, _note_use(token.pk))
        token.user.token_id = token.pk
        return token.user, token
    return None


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, ApiToken] | None:
        if not (header := request.headers.get("Authorization")):
            return None
        found = authenticate(header)
        allowances.identify(found[0].pk if found else None)
        if found:
            return found
        raise AuthenticationFailed(_("This API token is not valid."))

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class WithinScope(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        token = request.auth
        if isinstance(token, ApiToken) and token.read_only and request.method not in SAFE_METHODS:
            raise Forbidden(_("This API token can only read."))
        return True


async def _note_use(token_id: int) -> None:
    """Beside the request, which should not wait for the database's write lock."""
    token = ApiToken.objects.filter(pk=token_id)
    with suppress(*runtime.OUTAGE):
        await runtime.write(lambda: token.update(used_at=timezone.now()))
