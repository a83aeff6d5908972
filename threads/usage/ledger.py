"""Adding to the ledger. Plain SQL, since the ORM's upsert can replace a value but not add to it."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from django.db import connection

from nodes.sql.dialects import placeholders
from threads.usage.models import AMOUNTS


class Entry(NamedTuple):
    """One request to a model."""

    user_id: int
    day: date
    provider: str
    model: str
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    estimated_tokens: int
    nano_cost: int
    requests: int = 1


_ADD = (
    f"INSERT INTO threads_spending AS booked ({', '.join(Entry._fields)})"
    f" VALUES {placeholders(Entry._fields)}"
    " ON CONFLICT (user_id, day, provider, model) DO UPDATE SET "
    + ", ".join(f"{name} = booked.{name} + excluded.{name}" for name in AMOUNTS)
)


def add(entries: Iterable[Entry]) -> None:
    with connection.cursor() as cursor:
        for entry in sorted(entries):  # So that two writers lock rows in the same order.
            cursor.execute(_ADD, entry)
