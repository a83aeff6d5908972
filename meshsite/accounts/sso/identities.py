"""Which account belongs to whom the provider has vouched for.

Only the issuer and the subject find an account. A name or an address never does, since people
choose those themselves, there and here.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.utils.translation import gettext as _

from meshsite.accounts import changes, joining
from meshsite.models import Identity, Invitation, User
from nodes import audit
from nodes.errors import Conflict, Forbidden

Claims = Mapping[str, Any]


@transaction.atomic
def account_for(claims: Claims, invitation: Invitation | None, connecting: User | None) -> User:
    required = settings.MESH_OIDC_REQUIRED_GROUP
    if required and required not in _group_names(claims):
        raise Forbidden(_("You are not in the group that may use this site."))
    key = {"issuer": settings.MESH_OIDC_ISSUER, "subject": claims["sub"]}
    identity = Identity.objects.filter(**key).first()
    if identity is None:
        user = connecting or _new_account(claims, invitation)
        identity = Identity.objects.create(user=user, **key)
        audit.record(user, "sso_connected", user_id=user.pk)
    elif connecting and identity.user != connecting:
        raise Conflict(_("That sign-on belongs to another account here."))
    user = identity.user
    if not user.is_active:
        raise Forbidden(_("This account is deactivated."))
    _mirror_groups(identity, claims)
    if not user.has_usable_password() and (email := _verified_email(claims)):
        user.changed_by, user.email = user, email
        user.save(update_fields=["email"])
    return user


def _new_account(claims: Claims, invitation: Invitation | None) -> User:
    if (email := _verified_email(claims)) and not invitation:
        if User.objects.filter(email__iexact=email).exists():
            sentence = _(
                "An account here has your e-mail address. Sign in with its password, "
                "and connect single sign-on on its account page."
            )
            raise Conflict(sentence)
        invitation = joining.open_invitations().filter(email__iexact=email).last()
    if not invitation and settings.MESH_SIGNUP == "closed":
        raise joining.closed()
    user = _named(claims)
    user.email = email
    user.set_unusable_password()
    joining.join(user, invitation)
    return user


def _named(claims: Claims) -> User:
    """A user with the nearest name that is valid and free as a home's."""
    wish = str(claims.get("preferred_username") or claims.get("email") or "").partition("@")[0]
    wish = re.sub(r"[^\w.+-]+", "-", User.normalize_username(wish)).strip("_.+-")[:40] or "user"
    users = (User(username=f"{wish}-{number}" if number > 1 else wish) for number in count(1))
    return next(filter(_is_free, users))


def _is_free(user: User) -> bool:
    with suppress(ValidationError):
        user.clean()
        return True
    return False


def _verified_email(claims: Claims) -> str:
    email = str(claims.get("email"))
    with suppress(ValidationError):
        validate_email(email)
        if claims.get("email_verified") in (True, "true") and len(email) <= 254:
            return email
    return ""


def _group_names(claims: Claims) -> list[str]:
    names = claims.get(settings.MESH_OIDC_GROUPS_CLAIM) or []
    return [str(name) for name in (names if isinstance(names, list) else [names])]


def _mirror_groups(identity: Identity, claims: Claims) -> None:
    """Among the site's groups. It takes away only what it gave, never what an admin did."""
    user, names = identity.user, set(_group_names(claims))
    named = {group for group in Group.objects.all() if group.name in names}
    by_hand = set(user.groups.all()) - set(identity.groups.all())
    changes.set_groups(None, user, by_hand | named)
    identity.groups.set(named - by_hand)
