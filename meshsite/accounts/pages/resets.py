"""Links that set a forgotten password. One dies when its account changes."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import views as auth
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse, reverse_lazy
from django.utils.http import urlsafe_base64_encode
from django.utils.translation import gettext_lazy as _

from meshsite.accounts import joining, mail, throttle
from meshsite.models import User


class ForgottenForm(forms.Form):
    email = forms.EmailField(label=_("E-mail address"))


class Tokens(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        """Whoever copied a link to a plain account must not get into an admin's with it."""
        standing = user.is_staff, user.is_superuser, user.deactivations
        return f"{super()._make_hash_value(user, timestamp)}{standing}"


def link_for(request: HttpRequest, user: User) -> str:
    parts = urlsafe_base64_encode(str(user.pk).encode()), Tokens().make_token(user)
    return mail.link(request, reverse("reset-password", args=parts))


def letter(user: User, link: str) -> tuple[str, str, str]:
    text = _(
        "This link sets a new password for %(name)s. It works once, within a day. "
        "If you did not ask for it, you need do nothing."
    )
    return user.email, str(_("Set a new password")), f"{text % {'name': user.username}}\n\n{link}\n"


def forgotten(request: HttpRequest) -> HttpResponse:
    """Its answer is the same whether or not the address has an account."""
    form = ForgottenForm(request.POST or None)
    if sent := settings.MESH_SENDS_MAIL and form.is_valid():
        throttle.count_mail(request, address := form.cleaned_data["email"])
        for user in User.objects.filter(email__iexact=address, is_active=True):
            if user.has_usable_password():  # Or it would outlast their place at the provider.
                mail.send_later(*letter(user, link_for(request, user)))
    context = {"form": form, "sent": sent, "by_mail": settings.MESH_SENDS_MAIL}
    return render(request, "accounts/forgotten.html", context)


class ResetView(auth.PasswordResetConfirmView):
    template_name = "accounts/reset.html"
    token_generator = Tokens()
    post_reset_login = True
    success_url = reverse_lazy("new-chat")

    def get_user(self, uidb64: str) -> User | None:
        user = super().get_user(uidb64)
        if not (isinstance(user, User) and user.is_active):
            return None
        user.changed_by = user
        return user

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        throttle.remember_browser(response, form.user.username)
        return response

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        if not self.validlink:
            raise joining.dead_link()
        return super().get_context_data(**kwargs)
