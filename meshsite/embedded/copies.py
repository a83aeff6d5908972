"""Copies of the embedded database from before its upgrades, which are the way back from one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import CommandError
from django.db import Error, connection
from django.db.models.signals import pre_migrate

from meshsite.embedded.folder import replaced_at_once

KEPT = 2


@contextmanager
def copy_before_migrating(tell: Callable[[str], object]) -> Iterator[None]:
    folder, site = settings.MESH_DATA_DIR / "before-upgrade", apps.get_app_config("meshsite")

    def copy(plan: Sequence[object], **signal: Any) -> None:
        from django.db.migrations.recorder import MigrationRecorder

        applied = plan and MigrationRecorder(connection).applied_migrations()
        if settings.CLUSTER or not applied:
            return
        # By its state, so that an upgrade which fails halfway, and is tried again and again,
        # neither replaces the copy from before it nor fills the disk.
        file = folder / f"meshthreads-{len(applied):04}.sqlite3"
        try:
            folder.mkdir(0o700, exist_ok=True)
            with replaced_at_once(file) as draft, connection.cursor() as cursor:
                cursor.execute("VACUUM INTO %s", [str(draft)])
        except (OSError, Error) as error:
            raise CommandError(f"Not upgrading, since {file} cannot be written: {error}") from None
        tell(f"Upgrading the database. A copy of it as it was is at {file}.")

    pre_migrate.connect(copy, site)
    try:
        yield
    finally:
        pre_migrate.disconnect(copy, site)
    copies = sorted(folder.glob("meshthreads-*.sqlite3"), key=lambda file: file.stat().st_mtime)
    for old in copies[:-KEPT]:
        old.unlink()
