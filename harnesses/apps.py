from django.apps import AppConfig
from django.db.models.signals import post_migrate


class HarnessesConfig(AppConfig):
    name = "harnesses"

    def ready(self) -> None:
        from harnesses import catalog

        post_migrate.connect(catalog.publish, sender=self)
