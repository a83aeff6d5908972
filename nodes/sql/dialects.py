"""What the two databases spell differently."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import connection, transaction


@contextmanager
def consistent() -> Iterator[None]:
    """All reads inside see one moment, and hold up no writer."""
    if connection.in_atomic_block:
        yield
        return
    isolation = " ISOLATION LEVEL REPEATABLE READ" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        cursor.execute(f"BEGIN{isolation}")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


@contextmanager
def repeatable() -> Iterator[None]:
    """A transaction that a round's recovery would make again, and so need not wait for the disk.

    Only a power cut can take it, and only until the next ordinary commit. PostgreSQL still waits,
    since a worker would outlive its crash and write on from text that is gone.
    """
    database = transaction.get_connection()
    if relaxed := database.vendor == "sqlite" and not database.in_atomic_block:
        database.ensure_connection()
        database.connection.execute("PRAGMA synchronous=NORMAL")
    try:
        with transaction.atomic():
            yield
    finally:
        if relaxed and database.connection:
            database.connection.execute("PRAGMA synchronous=FULL")


def write_in_bulk() -> None:
    """For a connection whose latest commits can be made again if a power cut takes them."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":  # Room to sort all of an index's pending list.
            cursor.execute("SET work_mem = '64MB'")
        else:
            for setting in ("synchronous=NORMAL", "cache_size=-32000", "wal_autocheckpoint=8000"):
                cursor.execute(f"PRAGMA {setting}")


def for_update() -> str:
    """The clause that locks selected rows. A SQLite transaction holds them all already."""
    return connection.ops.for_update_sql() if connection.features.has_select_for_update else ""


def placeholders(values: Sequence[object]) -> str:
    return f"({', '.join(['%s'] * len(values))})"
