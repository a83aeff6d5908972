from django.conf import settings
from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, include, path
from django.views.generic import RedirectView

from meshsite.accounts.first_admin import first_admin
from meshsite.accounts.pages import account, resets, tokens
from meshsite.accounts.pages.signing_in import LoginView
from meshsite.accounts.pages.signing_up import sign_up

urlpatterns: list[URLPattern | URLResolver] = [
    path("login", LoginView.as_view(), name="login"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("setup/<token>", first_admin, name="first-admin"),
    path("join", sign_up, name="sign-up"),
    path("join/<secret>", sign_up, name="invitation"),
    path("reset", resets.forgotten, name="forgotten-password"),
    path("reset/<uidb64>/<token>", resets.ResetView.as_view(), name="reset-password"),
    path("account", account.overview, name="account"),
    path("account/password", account.change_password, name="change-password"),
    path("account/email", account.change_email, name="change-email"),
    path("account/delete", account.delete, name="delete-account"),
    path("account/tokens", tokens.page, name="tokens"),
    path("account/tokens/<int:token_id>/revoke", tokens.revoke, name="revoke-token"),
    # Ahead of admin's own form, which is not throttled.
    path("admin/password_change/", RedirectView.as_view(pattern_name="change-password")),
]
if settings.MESH_OIDC_ISSUER:
    urlpatterns.append(path("sso/", include("meshsite.accounts.sso.urls")))
