"""The page on which users make and revoke their API tokens."""

from datetime import timedelta

from django import forms
from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from meshsite.accounts import tokens
from meshsite.accounts.pages.base import account_of
from meshsite.models import User
from nodes import audit

MAX_TOKENS = 100


class TokenForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100)
    scope = forms.ChoiceField(
        label=_("Access"), choices=[("read", _("Read only")), ("full", _("Read and write"))]
    )
    days = forms.TypedChoiceField(
        label=_("Expires"),
        coerce=int,
        initial=90,
        choices=[
            (7, _("In 7 days")),
            (30, _("In 30 days")),
            (90, _("In 90 days")),
            (365, _("In a year")),
            (0, _("Never")),
        ],
    )

    @transaction.atomic
    def issue(self, user: User) -> str:
        name, scope, days = (self.cleaned_data[field] for field in self.fields)
        expires_at = timezone.now() + timedelta(days=days) if days else None
        audit.record(user, "token_created", user_id=user.pk)
        return tokens.issue(user, name, read_only=scope == "read", expires_at=expires_at)


@never_cache
@login_required
def page(request: HttpRequest) -> HttpResponse:
    user, form, secret = account_of(request), TokenForm(request.POST or None), ""
    if form.is_valid() and user.tokens.count() >= MAX_TOKENS:
        sentence = _("You can have at most %(limit)d tokens. Revoke one first.")
        form.add_error(None, sentence % {"limit": MAX_TOKENS})
    if form.is_valid():
        secret, form = form.issue(user), TokenForm()
    context = {"form": form, "secret": secret, "tokens": user.tokens.order_by("-pk")}
    return render(request, "accounts/tokens.html", context)


@require_POST
@login_required
def revoke(request: HttpRequest, token_id: int) -> HttpResponse:
    user = account_of(request)
    for token in user.tokens.filter(pk=token_id):
        tokens.revoke(user, token)
    return redirect("tokens")
