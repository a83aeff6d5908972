from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection

from meshsite.backups.schema import Schema
from meshsite.embedded.folder import locked
from nodes.live import runtime


def migrate(*, only_if_empty: bool = False) -> None:
    """Bring the database up to date. Commands that start together take turns."""
    runtime.leave_pool()  # The pool would hide why it cannot connect.
    turn = nullcontext() if settings.CLUSTER else locked(settings.MESH_DATA_DIR / "migrate.lock")
    try:
        with turn:
            _refuse_later_release()
            if not (only_if_empty and connection.introspection.table_names()):
                call_command("migrate", verbosity=0, skip_checks=True)
    except OperationalError as error:
        raise CommandError(f"The database cannot be used: {error}") from None


def _refuse_later_release() -> None:
    schema = Schema()
    if unknown := schema.unknown(schema.applied):
        raise CommandError(
            f"The database is from a later release ({unknown}). Run that release, or go back to"
            " a backup or to the copy in the data folder's before-upgrade/."
        )


@contextmanager
def sole_use() -> Iterator[None]:
    """Hold an embedded site's data folder, as only one `up` or `restore` can."""
    folder = settings.MESH_DATA_DIR
    with ExitStack() as held:
        try:
            if not settings.CLUSTER:
                held.enter_context(locked(folder / "up.lock", wait=False))
        except BlockingIOError:
            raise CommandError(
                f"MeshThreads is already running on the data folder {folder}. "
                "Stop it, or set MESH_DATA_DIR to another folder."
            ) from None
        yield
