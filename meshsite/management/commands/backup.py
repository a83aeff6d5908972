import sys
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import Error, connection
from django.template.defaultfilters import filesizeformat

from meshsite.backups import archive, secret
from meshsite.backups.saving import save
from meshsite.backups.schema import Schema
from meshsite.embedded.folder import replaced_at_once
from nodes.live import runtime

WRONG_SECRET = (
    "This secret opens none of the site's stored keys, and so a restored site could not use them."
    " If the site runs with a MESH_SECRET_KEY, back up with that."
)


class Command(BaseCommand):
    help = "Write the whole site to one file. It may be running."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="or - for standard output")
        parser.add_argument(
            "--without-secret",
            action="store_true",
            help="leave out the site's secret, which restore then needs as MESH_SECRET_KEY",
        )

    def handle(self, *args: Any, file: Path, without_secret: bool, **options: Any) -> None:
        if without_secret and settings.MESH_GENERATES_SECRET:
            raise CommandError(
                "--without-secret needs MESH_SECRET_KEY, or the secret would be lost with the disk."
                f" A site that has never had one keeps its own in {settings.MESH_DATA_DIR}/secret."
            )
        runtime.leave_pool()
        try:
            is_whole = secret.is_the_sites(Schema().models())
            if str(file) == "-":
                save(sys.stdout.buffer, with_secret=not without_secret)
            elif file.exists() and not is_whole:
                raise CommandError(f"{file} was not replaced. {WRONG_SECRET}")
            else:
                self._write(file, with_secret=not without_secret)
            if not is_whole:
                raise CommandError(f"The backup is written, but not whole. {WRONG_SECRET}")
        except OSError as error:
            raise CommandError(f"{file} cannot be written: {error.strerror}.") from None
        except Error as error:
            raise CommandError(f"The database cannot be used: {error}") from None

    def _write(self, file: Path, *, with_secret: bool) -> None:
        if file.exists() and not _may_replace(file):
            raise CommandError(f"{file} exists, and is not a backup. Choose another name.")
        with replaced_at_once(file) as draft, draft.open("wb") as opened:
            manifest = save(opened, with_secret=with_secret)
        rows = sum(table.rows for table in manifest.tables)
        source, size = connection.settings_dict["NAME"], filesizeformat(file.stat().st_size)
        self.stdout.write(f"Wrote {rows:,} rows of the database {source} to {file} ({size}).")
        if with_secret:
            self.stdout.write("It holds a secret key and every chat, so keep it private.")


def _may_replace(file: Path) -> bool:
    return file.is_file() and (not file.stat().st_size or archive.is_backup(file))
