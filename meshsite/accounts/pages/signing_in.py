from typing import Any

from django.conf import settings
from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth import views as auth
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpResponse

from meshsite.accounts import throttle


class LoginForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        if self.errors:  # A field is missing, so no password is tried.
            return self.cleaned_data
        assert self.request
        with throttle.guessing(self.request, self.cleaned_data["username"]):
            return super().clean()


class AdminLoginForm(LoginForm, AdminAuthenticationForm):
    pass


class LoginView(auth.LoginView):
    form_class = LoginForm
    template_name = "accounts/login.html"
    extra_context = {"sso": settings.MESH_OIDC_LABEL, "sign_up": settings.MESH_SIGNUP == "open"}

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_valid(form)
        throttle.remember_browser(response, form.get_user().username)
        return response
