from contextlib import nullcontext

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection

from meshsite.embedded.folder import locked
from nodes.live import runtime


def migrate(*, only_if_empty: bool = False) -> None:
    """Bring the database up to date. Commands that start together take turns."""
    runtime.leave_pool()  # The pool would hide why it cannot connect.
    turn = nullcontext() if settings.CLUSTER else locked(settings.MESH_DATA_DIR / "migrate.lock")
    try:
        with turn:
            if not (only_if_empty and connection.introspection.table_names()):
                call_command("migrate", verbosity=0, skip_checks=True)
    except OperationalError as error:
        raise CommandError(f"The database cannot be used: {error}") from None
