"""Rows by the thousand. They are made ready first, so that their transaction is short."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache, lru_cache, partial
from itertools import chain
from typing import Any

from django.db import connection
from django.db.models import DateTimeField, JSONField, Model

from nodes.patches import Json
from nodes.search import index

_RESERVED = 1000  # Ids at a time.
_AT_ONCE = 100  # Rows in a statement. Equal statements are compiled once.


class Ids:
    """Takes ids from the tables' own counters, so that rows can name each other beforehand."""

    def __init__(self) -> None:
        self._free: dict[type[Model], list[int]] = defaultdict(list)
        self._taking = threading.Lock()

    def take(self, model: type[Model]) -> int:
        with self._taking:
            if not (free := self._free[model]):
                free += sorted(_reserve(model._meta.db_table), reverse=True)
            return free.pop()


def _reserve(table: str) -> Iterator[int]:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            counter = "nextval(pg_get_serial_sequence(%s, 'id'))"
            cursor.execute(f"SELECT {counter} FROM generate_series(1, %s)", [table, _RESERVED])
            return (number for (number,) in cursor.fetchall())
        cursor.execute(
            "INSERT INTO sqlite_sequence (name, seq) SELECT %s, 0"
            " WHERE %s NOT IN (SELECT name FROM sqlite_sequence)",
            [table, table],
        )
        cursor.execute(
            "UPDATE sqlite_sequence SET seq = seq + %s WHERE name = %s RETURNING seq",
            [_RESERVED, table],
        )
        [(last,)] = cursor.fetchall()
        return iter(range(last, last - _RESERVED, -1))


class Rows:
    def __init__(self) -> None:
        self._tables: dict[_Table, list[list[Any]]] = defaultdict(list)
        self._words: list[tuple[int, dict[str, str]]] = []

    def add(self, model: type[Model], columns: Json) -> None:
        """Columns that are not given get their defaults. A node's go into two tables."""
        for table in _tables(model):
            self._tables[table].append(table.row(columns))

    def index(self, node_id: int, name: str, text: str) -> None:
        self._words.append((node_id, index.entry(name, text)))

    def extend(self, other: "Rows") -> None:
        for table, rows in other._tables.items():
            self._tables[table] += rows
        self._words += other._words

    def insert(self) -> None:
        """In a transaction, at whose end the foreign keys are checked."""
        for table, rows in self._tables.items():
            table.insert(rows)
        index.put_entries(self._words)


class _Table:
    def __init__(self, model: type[Model]) -> None:
        fields = model._meta.local_concrete_fields
        names = ", ".join(f'"{field.column}"' for field in fields)
        self._target = f'"{model._meta.db_table}" ({names})'
        self._columns: dict[str, tuple[int, Callable[[Any], Any] | None]] = {}
        self._defaults = []
        for number, field in enumerate(fields):
            convert: Callable[[Any], Any] | None = None
            if isinstance(field, JSONField):
                convert = partial(json.dumps, ensure_ascii=False)
            elif isinstance(field, DateTimeField):
                convert = _stored_time
            self._columns[field.attname] = number, convert
            default = field.get_default()
            self._defaults.append(convert(default) if convert and default is not None else default)

    def row(self, given: Json) -> list[Any]:
        row, columns = self._defaults.copy(), self._columns
        for name in given.keys() & columns:
            (number, convert), value = columns[name], given[name]
            row[number] = convert(value) if convert and value is not None else value
        return row

    def insert(self, rows: list[list[Any]]) -> None:
        with connection.cursor() as cursor, connection.wrap_database_errors:
            if connection.vendor == "postgresql":
                with cursor.copy(f"COPY {self._target} FROM STDIN") as copy:
                    for row in rows:
                        copy.write_row(row)
            else:
                # Not `executemany`, which waits for the GIL at each row.
                one = f"({', '.join('?' * len(self._defaults))})"
                for start in range(0, len(rows), _AT_ONCE):
                    some = rows[start : start + _AT_ONCE]
                    statement = f"INSERT INTO {self._target} VALUES {', '.join([one] * len(some))}"
                    cursor.connection.execute(statement, [*chain.from_iterable(some)])


@lru_cache(maxsize=8)  # A message has the same time in three columns.
def _stored_time(moment: datetime) -> object:
    return connection.ops.adapt_datetimefield_value(moment)


@cache
def _tables(model: type[Model]) -> list[_Table]:
    return [*(table for parent in model._meta.parents for table in _tables(parent)), _Table(model)]
