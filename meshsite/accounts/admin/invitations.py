from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied
from django.core.validators import validate_email
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _

from meshsite.accounts import joining, mail
from meshsite.accounts.admin import rights
from meshsite.accounts.admin.links import show_links
from meshsite.accounts.pages.base import account_of
from meshsite.models import Invitation

MAX_AT_ONCE = 200


class InviteForm(forms.Form):
    addresses = forms.CharField(
        label="E-mail addresses",
        required=False,
        widget=forms.Textarea({"rows": 4, "cols": 50}),
        help_text="One on each line. With none, you get one link to pass on yourself.",
    )
    groups = forms.ModelMultipleChoiceField(Group.objects.none(), required=False)

    def clean_addresses(self) -> list[str]:
        addresses = list(dict.fromkeys(self.cleaned_data["addresses"].replace(",", " ").split()))
        if len(addresses) > MAX_AT_ONCE:
            raise forms.ValidationError(f"Invite at most {MAX_AT_ONCE} people at once.")
        for address in addresses:
            try:
                validate_email(address if len(address) < 255 else "")
            except forms.ValidationError:
                raise forms.ValidationError(f"“{address}” is not an e-mail address.") from None
        return addresses or [""]


@admin.register(Invitation)
class InvitationAdmin(admin.ModelAdmin[Invitation]):
    """Deleting an invitation takes it back."""

    fields = ["email", "groups", "invited_by", "expires_at"]
    list_display = ["id", "email", "invited_by", "expires_at"]
    list_select_related = ["invited_by"]

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form: Any = InviteForm(request.POST or None)
        form.fields["groups"].queryset = rights.groups_under(request)
        if not form.is_valid():
            context = self.admin_site.each_context(request) | {"title": "Invite", "form": form}
            return render(request, "accounts/admin/invite.html", context)
        actor, links, days = account_of(request), [], joining.INVITATION_DAYS
        text = _("%(name)s invites you to MeshThreads. This link works once, within %(days)d days.")
        text %= {"name": actor.username, "days": days}
        for address in form.cleaned_data["addresses"]:
            secret = joining.invite(actor, address, form.cleaned_data["groups"])
            link = mail.link(request, reverse("invitation", args=[secret]))
            sent = mail.send(address, _("You are invited"), f"{text}\n\n{link}\n")
            links.append((address or "Anyone", link, sent))
        return show_links(request, "Invitations", f"{days} days", links)

    def has_change_permission(self, request: HttpRequest, obj: Invitation | None = None) -> bool:
        return False
