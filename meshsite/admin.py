from django.apps import apps
from django.contrib import admin

from meshsite.accounts.admin import groups, invitations, records, users  # noqa: F401
from meshsite.accounts.pages.signing_in import AdminLoginForm

admin.site.login_form = AdminLoginForm
admin.site.add_action(records.delete_and_audit, "delete_selected")

if apps.is_installed("allauth"):  # Its tables stay empty, and a provider comes from the settings.
    import allauth.account.admin
    import allauth.socialaccount.admin  # noqa: F401

    for label in ("account", "socialaccount"):
        admin.site.unregister(
            filter(admin.site.is_registered, apps.get_app_config(label).get_models())
        )
