"""New accounts, and the invitations that lead to them."""

import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.contrib.auth.models import Group
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from meshsite.accounts import changes
from meshsite.accounts.tokens import digest
from meshsite.models import Invitation, User
from nodes import audit
from nodes.errors import Conflict, Forbidden, NotFound

INVITATION_DAYS = 7


@transaction.atomic
def invite(actor: User, email: str, groups: Iterable[Group]) -> str:
    """Returns the secret of the link, which is stored only as a digest."""
    secret, expires_at = secrets.token_urlsafe(32), timezone.now() + timedelta(INVITATION_DAYS)
    invitation = Invitation.objects.create(
        email=email, digest=digest(secret), invited_by=actor, expires_at=expires_at
    )
    invitation.groups.set(groups)
    audit.record(actor, "invited", f"invitation #{invitation.pk}")
    return secret


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now())


def forget_expired() -> None:
    Invitation.objects.filter(expires_at__lte=timezone.now()).delete()


def invitation_for(secret: str) -> Invitation:
    for invitation in open_invitations().filter(digest=digest(secret)):
        return invitation
    raise dead_link()


def closed() -> Forbidden:
    return Forbidden(_("Sign-up is closed here. Ask an admin for an invitation."))


def dead_link() -> NotFound:
    return NotFound(_("This link is wrong, has expired, or has been used already."))


def join(user: User, invitation: Invitation | None) -> None:
    """Store a new user, which uses the invitation up."""
    try:
        with transaction.atomic():
            user.save()
            detail = f"invitation #{invitation.pk}" if invitation else ""
            audit.record(user, "account_created", detail, user_id=user.pk)
            if invitation:
                accept(user, invitation)
    except IntegrityError:
        raise Conflict(_("Someone has just taken that name. Try again.")) from None


def accept(user: User, invitation: Invitation) -> None:
    groups = list(invitation.groups.all())
    if not open_invitations().filter(pk=invitation.pk).delete()[1].get(Invitation._meta.label):
        raise dead_link()
    changes.set_groups(invitation.invited_by, user, groups)
