"""The one-time link that creates the first admin. It is dead once there is one."""

from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.translation import gettext as _

from harnesses.providers.offers import offers
from meshsite.accounts import joining
from meshsite.models import User
from nodes.errors import NotFound


class FirstAdminForm(UserCreationForm[User]):
    class Meta:
        model = User
        fields = ["username"]


def link_path() -> str | None:
    if User.objects.filter(is_superuser=True).exists():
        return None
    return reverse("first-admin", args=[salted_hmac("first admin", "").hexdigest()])


def first_admin(request: HttpRequest, token: str) -> HttpResponse:
    if not constant_time_compare(request.path, link_path() or ""):
        raise NotFound(_("This link is wrong, or has been used already."))
    admin = User(is_staff=True, is_superuser=True)
    form = FirstAdminForm(request.POST or None, instance=admin)
    if not form.is_valid():
        return render(request, "accounts/first_admin.html", {"form": form})
    joining.join(form.save(commit=False), None)
    login(request, admin)
    return redirect("new-chat" if offers() else "provider")
