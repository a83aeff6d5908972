from typing import Any

from django.contrib.auth.models import AbstractUser, Group
from django.contrib.auth.signals import user_logged_out
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.db.models.functions import Lower
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from meshsite.monitoring.models import Pulse as Pulse
from meshsite.monitoring.models import Tally as Tally
from nodes.errors import Conflict
from nodes.live.changes import hint, user_group
from nodes.operations import make_home, refuse_taken_name
from threads import composers


class User(AbstractUser):
    """The user name is also the path of the user's home."""

    # Since when others have changed the account without its user having looked.
    news_since = models.DateTimeField(null=True, editable=False)
    deactivations = models.IntegerField(default=0, editable=False)
    deleted_at = models.DateTimeField(null=True, editable=False)  # Its data is being erased.

    token_id: int | None = None  # The token that this request came with.
    changed_by: "User | None" = None  # Whom the audit log names for the next save.

    class Meta:
        constraints = [models.UniqueConstraint(Lower("username"), name="username_in_any_case")]

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        new = self._state.adding
        super().save(*args, **kwargs)
        if new:
            make_home(self)
            composers.node(self, composers.path_for(self))
        elif kwargs.get("update_fields") != ["last_login"]:
            check_open_pages(self)

    def clean(self) -> None:
        super().clean()
        if self.username and not self.username[0].isalnum():
            raise ValidationError(_("A user name starts with a letter or a digit."))
        if self._state.adding and self.username:
            try:
                refuse_taken_name(self.username)
            except Conflict as taken:
                raise ValidationError(str(taken)) from None

    def get_session_auth_hash(self) -> str:
        """A deactivation ends all logins, as a new password does."""
        return f"{super().get_session_auth_hash()}{self.deactivations or ''}"

    @staticmethod
    def valid_tokens(among: set[int]) -> set[int]:
        """For the live stream's periodic check."""
        return set(ApiToken.valid().filter(pk__in=among).values_list("pk", flat=True))


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=100, blank=True)
    read_only = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    used_at = models.DateTimeField("last used", null=True)

    class Meta:
        verbose_name = "API token"

    @classmethod
    def valid(cls) -> models.QuerySet["ApiToken"]:
        in_time = models.Q(expires_at=None) | models.Q(expires_at__gt=timezone.now())
        return cls.objects.filter(in_time, user__is_active=True)

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


def _remembered(model: type[models.Model]) -> Any:
    """An id that stays when its row is deleted."""
    return models.ForeignKey(
        model, models.DO_NOTHING, null=True, db_constraint=False, related_name="+"
    )


class AuditEntry(models.Model):
    """Who changed whose access, or the site's set-up. See `nodes.audit`."""

    at = models.DateTimeField(default=timezone.now)
    actor = _remembered(User)
    action = models.CharField(max_length=64, db_index=True)
    detail = models.TextField(blank=True)
    user = _remembered(User)
    group = _remembered(Group)
    node_id = models.BigIntegerField(null=True)

    class Meta:
        verbose_name_plural = "audit log"
        default_permissions = ["view"]


class Invitation(models.Model):
    """It is deleted when it is used."""

    email = models.EmailField(blank=True)
    groups = models.ManyToManyField(Group, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    invited_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()


class Identity(models.Model):
    """Who a user is at a provider of single sign-on."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.TextField()
    subject = models.TextField()
    groups = models.ManyToManyField(Group, related_name="+")  # Those that the provider gave.

    class Meta:
        constraints = [models.UniqueConstraint("issuer", "subject", name="identity_once")]


class Attempt(models.Model):
    """One try that counts towards the limit named by `key`."""

    key = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)


def check_open_pages(user: User) -> None:
    """Have the user's sockets look whether their logins still hold."""
    hint(user_group(user.pk), {"type": "login_changed"})


@receiver(user_logged_out)
def sign_out_open_pages(request: HttpRequest, user: User | None, **kwargs: Any) -> None:
    if user:
        request.session.flush()  # Django does so only after this signal.
        check_open_pages(user)
