"""Making a backup: every table as of one moment, while the site goes on."""

from contextlib import closing
from typing import IO

from django.conf import settings
from django.core.management import CommandError
from django.utils import timezone

from meshsite.backups import archive, databases, secret
from meshsite.backups.schema import Schema


def save(file: IO[bytes], *, with_secret: bool) -> archive.Manifest:
    database, schema = databases.current(), Schema()
    if not schema.applied:
        raise CommandError("There is no site to back up. Check MESH_DATA_DIR or DATABASE_URL.")
    if unknown := schema.unknown(schema.applied):
        raise CommandError(f"The database is from a later release ({unknown}). Back up with that.")
    manifest = archive.Manifest(
        format=archive.FORMAT,
        made_at=timezone.now(),
        migrations=schema.applied,
        tables=schema.tables(),
        secret=settings.SECRET_KEY if with_secret else None,
        secret_digest=secret.digest(),
    )
    database.be_patient()
    with database.snapshot(manifest.tables), archive.writing(file) as zipped:
        if Schema().applied != schema.applied:
            raise CommandError("The database is being migrated. Try again when that is over.")
        for table in manifest.tables:
            with closing(database.rows(table)) as rows:  # Or a rollback would wait for the rest.
                archive.write_rows(zipped, table, rows)
            table.last_id = database.last_id(table)
        archive.write_manifest(zipped, manifest)
    return manifest
