from django.apps import AppConfig
from django.db import connections
from django.db.models.signals import pre_migrate


class SiteConfig(AppConfig):
    name = "meshsite"
    verbose_name = "Accounts"

    def ready(self) -> None:
        from meshsite.accounts import audit_log, changes  # noqa: F401  They receive signals.
        from meshsite.monitoring import rounds  # noqa: F401

        pre_migrate.connect(_allow_long_transactions, sender=self)


def _allow_long_transactions(using: str, **signal: object) -> None:
    """A migration computes between its statements, and waits for the site's own locks."""
    if connections[using].vendor == "postgresql":
        with connections[using].cursor() as cursor:
            cursor.execute("SET idle_in_transaction_session_timeout = 0; SET lock_timeout = 0")
