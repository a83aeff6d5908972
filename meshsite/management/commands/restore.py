from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import Error

from meshsite.backups.restoring import restore
from meshsite.management.database import sole_use
from nodes.live import runtime


class Command(BaseCommand):
    help = "Fill an empty site, on either database, from a backup."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--secret-is-lost",
            action="store_true",
            help="restore a backup that holds no secret all the same, less its keys and logins",
        )

    def handle(self, *args: Any, file: Path, secret_is_lost: bool, **options: Any) -> None:
        runtime.leave_pool()
        with sole_use():
            try:
                manifest = restore(file, secret_is_lost=secret_is_lost)
            except Error as error:
                raise CommandError(f"The database cannot be used: {error}") from None
        self.stdout.write(f"Restored the site as it was at {manifest.made_at:%Y-%m-%d %H:%M} UTC.")
