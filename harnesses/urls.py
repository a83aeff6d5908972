from django.urls import path

from harnesses import api, pages

ONE = "harnesses/<harness_id>"

urlpatterns = [
    path("harnesses", pages.harnesses, name="harnesses"),
    path(f"{ONE}/install", pages.install, name="harness-install"),
    path(f"{ONE}/uninstall", pages.uninstall, name="harness-uninstall"),
    path(f"{ONE}/login", pages.login, name="harness-login"),
    path(f"{ONE}/logout", pages.logout, name="harness-logout"),
    path("api/v1/harnesses", api.Harnesses.as_view()),
    path(f"api/v1/{ONE}/install", api.Install.as_view()),
    path(f"api/v1/{ONE}/login", api.Login.as_view()),
]
