"""What follows from a change to an account, whether a page, admin or a command made it."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import Group
from django.db.models import F
from django.db.models.signals import pre_save
from django.dispatch import receiver
from django.utils.translation import gettext as _

from meshsite.models import Invitation, User
from nodes import audit
from nodes.errors import Conflict
from nodes.live.subscriptions import check_now
from threads import operations as threads

_STANDING = {"is_active", "is_staff", "is_superuser"}
_WATCHED = {"password", "email", *_STANDING}


@receiver(pre_save, sender=User)
def follow_up(instance: User, update_fields: Iterable[str] | None, **signal: Any) -> None:
    """It runs before the row changes, so that a mail about a new address goes to the old one."""
    user, saved = instance, _WATCHED & set(update_fields or _WATCHED)
    if user._state.adding or not saved:
        return
    old = User.objects.get(pk=user.pk)
    changed = {field for field in saved if getattr(old, field) != getattr(user, field)}
    if changed & _STANDING and not _is_admin(user):
        refuse_last_admin(old)
    happened = {
        # Signing in may store the same password under a newer hash, and then names no password.
        "password_changed": "password" in changed
        and (vars(user).get("_password") or not user.has_usable_password()),
        "email_changed": "email" in changed,
        "rights_changed": changed & {"is_staff", "is_superuser"},
        "reactivated" if user.is_active else "deactivated": "is_active" in changed,
    }
    for action in filter(happened.get, happened):
        audit.record(user.changed_by, action, user_id=user.pk)
    lost = {field for field in changed & _STANDING if not getattr(user, field)}
    if lost:  # They could lead into groups that are no longer this user's to give.
        Invitation.objects.filter(invited_by=user).delete()
    if "is_active" in lost:
        _shut_out(user)
    # A save of all fields must not take back what was just noted.
    user.refresh_from_db(fields=["news_since", "deactivations"])


def refuse_last_admin(user: User) -> None:
    """With the admins locked, so that two cannot each leave it to the other."""
    admins = User.objects.filter(is_active=True, is_staff=True, is_superuser=True).order_by("pk")
    if _is_admin(user) and list(admins.select_for_update(no_key=True)) == [user]:
        raise Conflict(_("This is the site’s last admin. Make someone else an admin first."))


def set_groups(actor: User | None, user: User, wanted: Iterable[Group]) -> None:
    held, wanted = set(user.groups.all()), set(wanted)
    for group in held ^ wanted:
        set_membership(actor, user, group, group in wanted)


def set_membership(actor: User | None, user: User, group: Group, member: bool) -> None:
    (user.groups.add if member else user.groups.remove)(group)
    action = "group_joined" if member else "group_left"
    audit.record(actor, action, user_id=user.pk, group_id=group.pk)
    check_now()


def _is_admin(user: User) -> bool:
    return user.is_active and user.is_staff and user.is_superuser


def _shut_out(user: User) -> None:
    """For good: reactivating brings back no login, token or round. Saving tells the sockets."""
    User.objects.filter(pk=user.pk).update(deactivations=F("deactivations") + 1)
    user.tokens.all().delete()
    threads.halt_threads_of(user)
    check_now()
