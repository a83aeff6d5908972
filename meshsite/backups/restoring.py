"""Filling an empty site from a backup, in the tables of the release that made it."""

from pathlib import Path
from zipfile import ZipFile

from django.conf import settings
from django.core.management import CommandError
from django.db import Error, connection
from django.db.models.functions import Now
from tqdm import tqdm

from meshsite.backups import archive, databases, secret
from meshsite.backups.archive import Manifest
from meshsite.backups.schema import Schema, migrate_to
from meshsite.embedded import folder
from meshsite.management.database import migrate
from meshsite.models import User
from nodes.catalogs import SITE
from threads.models import Worker


def restore(file: Path, *, secret_is_lost: bool = False) -> Manifest:
    """The rows come in one transaction, so a failure leaves the site empty."""
    database, schema = databases.current(), Schema()
    if unknown := schema.unknown(schema.applied):
        raise CommandError(f"The database is another program's, or a later release's ({unknown}).")
    _refuse_site_in_use()
    with archive.reading(file) as (zipped, manifest):
        if unknown := schema.unknown(manifest.migrations):
            raise CommandError(f"{file} is from a later release ({unknown}). Upgrade first.")
        if not (manifest.secret or manifest.secret_digest == secret.digest() or secret_is_lost):
            raise CommandError(
                f"{file} holds no secret. Set MESH_SECRET_KEY to its site's. Or pass"
                " --secret-is-lost: everyone then signs in again, and stored keys must be entered."
            )
        database.be_patient()
        try:
            if schema.applied:
                with database.replacing(schema.tables()):
                    pass  # What `migrate` put there could keep a migration from being undone.
            migrate_to(manifest.migrations)
            _fill(zipped, manifest)
        finally:
            migrate()
    return manifest


def _refuse_site_in_use() -> None:
    tables = connection.introspection.table_names()
    if User._meta.db_table in tables and User.objects.exclude(username=SITE).exists():
        raise CommandError(
            "This site is not empty, and restore overwrites nothing. "
            "Point MESH_DATA_DIR at a new folder, or DATABASE_URL at a new database."
        )
    if Worker._meta.db_table in tables and Worker.objects.filter(alive_until__gt=Now()).exists():
        raise CommandError("This site is running. Stop its processes first.")


def _fill(zipped: ZipFile, manifest: Manifest) -> None:
    database, schema = databases.current(), Schema()
    total = sum(table.rows for table in manifest.tables)
    with (
        database.replacing(schema.tables()),
        tqdm(total=total, unit=" rows", leave=False, disable=None) as progress,
    ):
        for table in manifest.tables:
            try:
                for batch in archive.batches(zipped, table):
                    database.insert(table, batch)
                    progress.update(len(batch))
            except Error as error:
                cause = str(error).partition("\n")[0]  # The rest would quote the row.
                raise CommandError(f"The table {table.name} cannot be restored: {cause}") from None
            if table.last_id:
                database.count_on(table)
        if manifest.secret and manifest.secret != settings.SECRET_KEY:
            if settings.MESH_GENERATES_SECRET:
                folder.keep_secret(settings.MESH_DATA_DIR, manifest.secret)
                settings.SECRET_KEY = manifest.secret
            else:
                secret.replace(manifest.secret, schema.models())
