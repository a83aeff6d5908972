from typing import Any, cast

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from meshsite.accounts import throttle
from meshsite.models import User


def account_of(request: HttpRequest) -> User:
    """The user of a view that needs a login."""
    return cast(User, request.user)


class ConfirmingForm(forms.Form):
    """Asks for the present password, of users who have one."""

    password = forms.CharField(
        label=_("Current password"),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    def __init__(self, request: HttpRequest, **options: Any) -> None:
        super().__init__(request.POST if request.method == "POST" else None, **options)
        self.request, self.user = request, account_of(request)
        if not self.user.has_usable_password():
            del self.fields["password"]

    def clean_password(self) -> None:
        with throttle.guessing(self.request, self.user.username):
            if not self.user.check_password(self.cleaned_data["password"]):
                raise forms.ValidationError(_("That is not your current password."))
