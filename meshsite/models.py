from typing import Any

from django.contrib.auth.models import AbstractUser
from django.contrib.auth.signals import user_logged_out
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.db.models.functions import Lower
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from nodes.errors import Conflict
from nodes.live.changes import hint, user_group
from nodes.operations import make_home, refuse_taken_name
from threads import composers


class User(AbstractUser):
    """The user name is also the path of the user's home."""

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


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)


def check_open_pages(user: User) -> None:
    """Have the user's sockets look whether their logins still hold."""
    hint(user_group(user.pk), {"type": "login_changed"})


@receiver(user_logged_out)
def sign_out_open_pages(request: HttpRequest, user: User | None, **kwargs: Any) -> None:
    if user:
        request.session.flush()  # Django does so only after this signal.
        check_open_pages(user)
