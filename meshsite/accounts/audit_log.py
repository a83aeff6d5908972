"""Keeping the audit log, and telling people of what it says about their own account."""

from typing import Any

from django.contrib.admin.models import ADDITION, CHANGE, DELETION, LogEntry
from django.db.models import QuerySet
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils.translation import gettext_lazy as _

from meshsite.accounts import mail
from meshsite.models import AuditEntry, User
from nodes import audit

# The actions that the user whom they concern gets to see.
PERSONAL = {
    "account_created": _("Your account was created."),
    "password_changed": _("Your password was changed."),
    "reset_link_made": _("A link that sets your password was made."),
    "email_changed": _("Your e-mail address was changed."),
    "token_created": _("An API token was created."),
    "token_revoked": _("An API token was revoked."),
    "group_joined": _("You were added to a group."),
    "group_left": _("You were removed from a group."),
    "rights_changed": _("Your rights in the administration were changed."),
    "deactivated": _("Your account was deactivated."),
    "reactivated": _("Your account was reactivated."),
    "sso_connected": _("Single sign-on was connected."),
    "admin_inherited": _("You became admin of a shared place, since its last admin has left."),
    "work_inherited": _(
        "Someone who shared a folder with you has left. What you wrote there has moved to its "
        "first author’s folder “From a deleted account”, and you can still open it."
    ),
    "left_without_admin": _("A shared place has no admin any more. The audit log has its id."),
}
# These need no mail when they are the user's own doing.
_ROUTINE = {"token_revoked", "reset_link_made"}
_ADMIN_ACTIONS = {ADDITION: "admin_added", CHANGE: "admin_changed", DELETION: "admin_deleted"}


def about(user: User) -> QuerySet[AuditEntry]:
    entries = AuditEntry.objects.filter(user=user, action__in=PERSONAL)
    return entries.select_related("actor", "group").order_by("-pk")


@receiver(audit.recorded)
def keep(entry: dict[str, Any], **signal: Any) -> None:
    kept = AuditEntry.objects.create(**entry)
    if not kept.user_id or kept.action not in PERSONAL or kept.action == "account_created":
        return
    concerned, by_another = User.objects.filter(pk=kept.user_id), kept.actor_id != kept.user_id
    if by_another:  # To someone who has yet to sign in, nothing is a change.
        concerned.filter(news_since=None, last_login__isnull=False).update(news_since=kept.at)
    if by_another or kept.action not in _ROUTINE:
        advice = _("Your account page says who did that. If it is a surprise, tell your admin.")
        for (address,) in concerned.values_list("email"):
            text = f"{PERSONAL[kept.action]}\n\n{advice}"
            mail.send_later(address, str(_("Your account has changed")), text)


@receiver(post_save, sender=LogEntry)
def keep_admin_change(instance: LogEntry, **signal: Any) -> None:
    """Django's own log goes when its admin does, and names things. This keeps ids and fields."""
    kind = instance.content_type.model if instance.content_type else ""
    fields = instance.get_change_message() if instance.is_change() else ""
    detail = f"{kind} #{instance.object_id} {fields}".strip()
    audit.record(instance.user, _ADMIN_ACTIONS[instance.action_flag], detail)
