"""The inputs that the providers' forms share."""

from typing import Any

import httpx2
from django import forms
from django.utils.translation import gettext_lazy as _


class AddressField(forms.RegexField):
    """Not a URLField, which refuses a container's name such as http://ollama:11434."""

    default_error_messages = {"invalid": _("The address must start with http:// or https://.")}

    def __init__(self, **options: Any) -> None:
        super().__init__(r"^https?://[\w.\[\]:-]+([/?]\S*)?\Z", strip=True, **options)

    def validate(self, value: str) -> None:
        super().validate(value)
        try:
            usable = (httpx2.URL(value).port or 0) < 2**16
        except httpx2.InvalidURL:
            usable = False
        if not usable:
            raise forms.ValidationError(_("The address has no valid host and port."))


class KeyField(forms.RegexField):
    widget = forms.PasswordInput(attrs={"autocomplete": "new-password"})  # Never filled in.
    default_error_messages = {"invalid": _("An API key has no spaces or accented letters.")}

    def __init__(self, **options: Any) -> None:
        super().__init__(r"^[!-~]*\Z", max_length=4000, strip=True, label=_("API key"), **options)


def problem(form: forms.Form) -> str:
    return " ".join(str(errors[0]) for errors in form.errors.values())
