from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "meshsite"
    verbose_name = "Accounts"

    def ready(self) -> None:
        from meshsite.accounts import audit_log, changes  # noqa: F401  They receive signals.
