from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from meshsite.accounts.first_admin import link_path


class Command(BaseCommand):
    help = "Print the one-time link that creates the first admin, as `up` does."

    def handle(self, *args: Any, **options: Any) -> None:
        path = link_path()
        if path is None:
            raise CommandError("The site has an admin already.")
        self.stdout.write(f"{settings.MESH_ORIGIN or 'http://127.0.0.1:8000'}{path}")
