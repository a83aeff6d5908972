from django.contrib.auth import views as auth
from django.urls import path

from meshsite.accounts.first_admin import first_admin
from meshsite.accounts.pages import tokens

urlpatterns = [
    path("login", auth.LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("logout", auth.LogoutView.as_view(), name="logout"),
    path("setup/<token>", first_admin, name="first-admin"),
    path("account/tokens", tokens.page, name="tokens"),
    path("account/tokens/<int:token_id>/revoke", tokens.revoke, name="revoke-token"),
]
