"""Whole tables out of and into each database, a little at a time."""

import json
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager

from django.db import connection, transaction

from meshsite.backups.archive import Row, Table
from nodes.sql.dialects import consistent, placeholders

quoted = connection.ops.quote_name


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, names))


def _run(statement: str, *values: object) -> list[Row]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values or None)  # type: ignore[arg-type]
        return list(cursor.fetchall()) if cursor.description else []


class Sqlite:
    def be_patient(self) -> None:
        """It has no timeouts to lift."""

    @contextmanager
    def snapshot(self, tables: Sequence[Table]) -> Iterator[None]:
        with consistent():
            yield

    def rows(self, table: Table) -> Generator[Row, None, None]:
        # With a plus, a value comes as it is stored, and not converted by its column's type.
        columns = ", ".join(f"+{quoted(name)}" for name in table.columns)
        yield from connection.connection.execute(f"SELECT {columns} FROM {quoted(table.name)}")

    def last_id(self, table: Table) -> int:
        found = _run("SELECT seq FROM sqlite_sequence WHERE name = %s", table.name)
        return int(found[0][0]) if found else 0

    @contextmanager
    def replacing(self, tables: Sequence[Table]) -> Iterator[None]:
        """One transaction that empties the tables, and checks their foreign keys at its end."""
        with connection.constraint_checks_disabled(), transaction.atomic():
            for table in tables:
                _run(f"DELETE FROM {quoted(table.name)}")
            yield
            connection.check_constraints()
        _run("PRAGMA wal_checkpoint(TRUNCATE)")  # The log is as large as the site.

    def insert(self, table: Table, rows: Sequence[Row]) -> None:
        into = f"{quoted(table.name)} ({_listed(table.columns)})"
        with connection.cursor() as cursor:
            cursor.executemany(f"INSERT INTO {into} VALUES {placeholders(table.columns)}", rows)

    def count_on(self, table: Table) -> None:
        _run("DELETE FROM sqlite_sequence WHERE name = %s", table.name)
        _run("INSERT INTO sqlite_sequence VALUES (%s, %s)", table.name, table.last_id)


class Postgresql:
    def be_patient(self) -> None:
        for limit in ("idle_in_transaction_session", "lock", "statement"):
            _run(f"SET {limit}_timeout = 0")

    @contextmanager
    def snapshot(self, tables: Sequence[Table]) -> Iterator[None]:
        with consistent():
            # Against migrations only. A table that one rewrites would look empty from here.
            _run(f"LOCK {_listed(table.name for table in tables)} IN ACCESS SHARE MODE")
            yield

    def rows(self, table: Table) -> Generator[Row, None, None]:
        from psycopg.types.json import set_json_loads

        with connection.wrap_database_errors, connection.connection.cursor() as cursor:
            set_json_loads(_as_django_writes_it, cursor)
            yield from cursor.stream(f"SELECT {_listed(table.columns)} FROM {quoted(table.name)}")

    def last_id(self, table: Table) -> int:
        counter = self._counter(table)
        return (
            int(_run(f"SELECT last_value * is_called::int FROM {counter}")[0][0]) if counter else 0
        )

    @contextmanager
    def replacing(self, tables: Sequence[Table]) -> Iterator[None]:
        """Foreign keys come back at the end. Deferred, their checks would pile up in memory."""
        names = [table.name for table in tables]
        with transaction.atomic():
            keys = _run(
                "SELECT conrelid::regclass::text, conname, pg_get_constraintdef(oid)"
                " FROM pg_constraint WHERE contype = 'f' AND confrelid = ANY(%s::regclass[])",
                [*map(quoted, names)],
            )
            for table, name, _definition in keys:
                _run(f"ALTER TABLE {table} DROP CONSTRAINT {quoted(name)}")
            _run(f"TRUNCATE {_listed(names)}")
            yield
            _run(f"ANALYZE {_listed(names)}")
            for table, name, definition in keys:
                _run(f"ALTER TABLE {table} ADD CONSTRAINT {quoted(name)} {definition}")

    def insert(self, table: Table, rows: Sequence[Row]) -> None:
        statement = f"COPY {quoted(table.name)} ({_listed(table.columns)}) FROM STDIN"
        with connection.wrap_database_errors, connection.cursor() as c, c.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)

    def count_on(self, table: Table) -> None:
        _run("SELECT setval(%s, %s)", self._counter(table), table.last_id)

    def _counter(self, table: Table) -> str | None:
        found = _run(
            "SELECT pg_get_serial_sequence(%s, attname) FROM pg_attribute"
            " WHERE attrelid = %s::regclass AND attidentity <> ''",
            *[quoted(table.name)] * 2,
        )
        return str(found[0][0]) if found else None


def _as_django_writes_it(text: str | bytes) -> str:
    """SQLite compares JSON by its spelling, and Django escapes all that is not ASCII."""
    return json.dumps(json.loads(text))


def current() -> Sqlite | Postgresql:
    return Postgresql() if connection.vendor == "postgresql" else Sqlite()
