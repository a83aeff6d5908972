"""What the two databases spell differently."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import connection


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
