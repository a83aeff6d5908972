"""Choosing a name and a password: by invitation, or where sign-up is open."""

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from meshsite.accounts import joining, throttle
from meshsite.models import User


class SignUpForm(UserCreationForm[User]):
    class Meta:
        model = User
        fields = ["username", "email"]


@never_cache
def sign_up(request: HttpRequest, secret: str = "") -> HttpResponse:
    invitation = joining.invitation_for(secret) if secret else None
    if not invitation and settings.MESH_SIGNUP != "open":
        raise joining.closed()
    if not invitation and request.method == "POST":
        throttle.count_sign_up(request)
    user = User(email=invitation.email if invitation else "")
    form = SignUpForm(request.POST or None, instance=user)
    form.fields["email"].disabled = bool(invitation and invitation.email)
    if not form.is_valid():
        context = {"form": form, "secret": secret, "sso": settings.MESH_OIDC_LABEL}
        return render(request, "accounts/sign_up.html", context)
    joining.join(form.save(commit=False), invitation)
    login(request, user)
    response = redirect("new-chat")
    throttle.remember_browser(response, user.username)
    return response
