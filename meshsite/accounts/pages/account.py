"""The account page: password, address, what has changed, and the way out."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import logout, update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import SetPasswordMixin
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from meshsite.accounts import audit_log, deletion, succession, throttle
from meshsite.accounts.pages.base import ConfirmingForm, account_of
from meshsite.models import User
from nodes.errors import Conflict


class PasswordForm(SetPasswordMixin, ConfirmingForm):  # type: ignore[type-arg]
    password1, password2 = SetPasswordMixin.create_password_fields(
        _("New password"), _("New password again")
    )

    def clean(self) -> dict[str, Any] | None:
        self.validate_passwords()
        self.validate_password_for_user(self.user)
        return super().clean()


class EmailForm(ConfirmingForm):
    email = forms.EmailField(label=_("E-mail address"), max_length=254, required=False)
    field_order = ["email"]


class DeleteForm(ConfirmingForm):
    name = forms.CharField(label=_("Type your user name to confirm"))

    def clean_name(self) -> None:
        if self.cleaned_data["name"] != self.user.username:
            raise forms.ValidationError(_("That is not your user name."))


@never_cache
@login_required
def overview(request: HttpRequest) -> HttpResponse:
    user = account_of(request)
    entries = Paginator(audit_log.about(user), 20).get_page(request.GET.get("page"))
    context = {
        "entries": entries,
        "changes": [(entry, audit_log.PERSONAL[entry.action]) for entry in entries],
        "sso": settings.MESH_OIDC_LABEL,
        "connected": user.identities.filter(issuer=settings.MESH_OIDC_ISSUER).exists(),
    }
    if user.news_since:
        User.objects.filter(pk=user.pk).update(news_since=None)
    return render(request, "accounts/account.html", context)


@login_required
def change_password(request: HttpRequest) -> HttpResponse:
    form = PasswordForm(_with_password(request))
    if not form.is_valid():
        return _form_page(request, _("Change password"), form)
    form.user.set_password(form.cleaned_data["password1"])
    _save(request, "password")
    update_session_auth_hash(request, form.user)
    messages.success(request, _("Your password is changed. Other devices are signed out."))
    throttle.remember_browser(response := redirect("account"), form.user.username)
    return response


@login_required
def change_email(request: HttpRequest) -> HttpResponse:
    form = EmailForm(_with_password(request), initial={"email": account_of(request).email})
    if not form.is_valid():
        return _form_page(request, _("Change e-mail address"), form)
    form.user.email = form.cleaned_data["email"]
    _save(request, "email")
    return redirect("account")


@login_required
def delete(request: HttpRequest) -> HttpResponse:
    form = DeleteForm(request)
    if not form.is_valid():
        context = {"form": form, "successions": succession.plan(form.user)}
        return render(request, "accounts/delete.html", context)
    deletion.delete_account(form.user, form.user)
    logout(request)
    messages.success(request, _("Your account and its data are deleted."))
    return redirect("login")


def _with_password(request: HttpRequest) -> HttpRequest:
    if not account_of(request).has_usable_password():
        raise Conflict(_("Your account has no password. An admin can send you a link to set one."))
    return request


def _form_page(request: HttpRequest, title: object, form: forms.Form) -> HttpResponse:
    return render(request, "accounts/form.html", {"title": title, "form": form})


def _save(request: HttpRequest, field: str) -> None:
    user = account_of(request)
    user.changed_by = user
    user.save(update_fields=[field])
