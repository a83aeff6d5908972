"""The ORM's queries with their SQL built once.

Building a statement costs ten times what running it does, and a message passes some thirty on its
way. Only that way and the workers' polling use these. They run on the primary, and send no model
signals.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from typing import Any, Generic, ParamSpec, TypeVar, cast

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, IntegerField, JSONField, Model, QuerySet
from django.db.models.base import ModelState
from django.db.models.sql import UpdateQuery

P = ParamSpec("P")
Row = TypeVar("Row", bound=Model)

BATCH = 512
_PLAIN = {str, int, bool}  # Drivers take these as they are.
_EMPTY: tuple[object, ...] = ({}, [])  # What most JSON columns hold.


class _Argument(Expression):
    """Stands in the query where an argument will go."""

    def __init__(self, number: int) -> None:
        super().__init__(output_field=IntegerField())
        self.number = number

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", (self,)


class prepared(Generic[P, Row]):
    """Turns a function that builds a queryset of whole rows into one that returns them as a list.

    Positional arguments go only into filters, and reach the driver as they are. Keyword arguments
    may shape the query, which is built once for each of their values.
    """

    def __init__(self, build: Callable[P, QuerySet[Row]]) -> None:
        self._build: Callable[..., QuerySet[Row]] = build

    def __call__(self, *args: P.args, **shape: P.kwargs) -> list[Row]:
        model, sql, parameters, names, compiler, converters = _select(
            self._build, len(args), **cast("dict[str, Any]", shape)
        )
        with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
            cursor.execute(sql, _filled(parameters, args))
            rows = compiler.apply_converters(cursor.fetchall(), converters)
        return [_loaded(model, names, row) for row in rows]

    def by_id(self, ids: Collection[int]) -> dict[int, Row]:
        """For a query of `*ids`. Batches are padded to a power of two, to share statements."""
        run: Callable[..., list[Row]] = self
        ordered, rows = [*ids], []
        for start in range(0, len(ordered), BATCH):
            batch = ordered[start : start + BATCH]
            rows += run(*batch, *[0] * (2 ** (len(batch) - 1).bit_length() - len(batch)))
        return {row.pk: row for row in rows}

    def updating(self, **values: object) -> Callable[..., int]:
        """As `QuerySet.update`, on one table. What it returns takes the arguments, and counts."""

        @cache
        def statement(count: int) -> Any:
            query: Any = self._build(*map(_Argument, range(count))).query.chain(UpdateQuery)
            query.add_update_values(values)
            return query.get_compiler(DEFAULT_DB_ALIAS).as_sql()

        def run(*args: object) -> int:
            sql, parameters = statement(len(args))
            with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
                cursor.execute(sql, _filled(parameters, args))
                return int(cursor.rowcount)

        return run


def insert(row: Model) -> None:
    """As `row.save(force_insert=True)`, for a model with at most one parent."""
    connection = connections[DEFAULT_DB_ALIAS]
    returns = connection.features.can_return_columns_from_insert
    with connection.cursor() as cursor:
        for number, (sql, fields) in enumerate(_inserts(type(row))):
            values = _values(row, fields, connection)
            cursor.execute(sql + " RETURNING id" * (returns and not number), values)
            if not number:
                row.pk = vars(row)["id"] = cursor.fetchone()[0] if returns else cursor.lastrowid
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update(row: Model, names: Iterable[str]) -> None:
    """As `row.save(update_fields=names)`."""
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        for sql, fields in _updates(type(row), frozenset(names)):
            cursor.execute(sql, [*_values(row, fields, connection), row.pk])


_Fields = list["Field[Any, Any]"]
_Statements = list[tuple[str, _Fields]]


def _filled(parameters: Sequence[object], args: Sequence[object]) -> Any:
    return [args[p.number] if isinstance(p, _Argument) else p for p in parameters]


def _loaded(model: type[Row], names: list[str], values: Iterable[object]) -> Row:
    """As `model.from_db`, which takes longer to set fifty attributes than the query takes."""
    row = model.__new__(model)
    vars(row).update(zip(names, values, strict=True), _state=ModelState())
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def _values(row: Model, fields: _Fields, connection: Any) -> list[Any]:
    values = []
    for field in fields:
        value, is_json = getattr(row, field.attname), isinstance(field, JSONField)
        if is_json and value in _EMPTY:
            value = _empty(_EMPTY.index(value))
        elif value is not None and (is_json or type(value) not in _PLAIN):
            value = field.get_db_prep_save(value, connection)
        values.append(value)
    return values


@cache
def _empty(which: int) -> Any:
    return JSONField().get_db_prep_save(_EMPTY[which], connections[DEFAULT_DB_ALIAS])


@cache
def _select(build: Callable[..., QuerySet[Any]], count: int, **shape: object) -> tuple[Any, ...]:
    rows = build(*map(_Argument, range(count)), **shape)
    compiler: Any = rows.query.get_compiler(DEFAULT_DB_ALIAS)
    sql, parameters = compiler.as_sql()
    columns = [column for column, *_ in compiler.select]
    names = [column.target.attname for column in columns]
    converters = compiler.get_converters(columns)
    for place, column in enumerate(columns):
        if isinstance(column.target, JSONField):
            converters[place] = [_from_json], column
    return rows.model, sql, parameters, names, compiler, converters


def _from_json(text: str | None, column: Any, connection: Any) -> Any:
    if text in ("{}", "[]"):
        return {} if text == "{}" else []
    return column.target.from_db_value(text, column, connection)


@cache
def _inserts(model: type[Model]) -> _Statements:
    statements = []
    for table in _tables(model):
        fields = [field for field in table.local_concrete_fields if field is not table.auto_field]
        columns, slots = ", ".join(f'"{f.column}"' for f in fields), ", ".join(["%s"] * len(fields))
        statements.append((f'INSERT INTO "{table.db_table}" ({columns}) VALUES ({slots})', fields))
    return statements


@cache
def _updates(model: type[Model], names: frozenset[str]) -> _Statements:
    wanted, statements = {model._meta.get_field(name) for name in names}, []
    for table in _tables(model):
        if fields := [field for field in table.local_concrete_fields if field in wanted]:
            changes = ", ".join(f'"{field.column}" = %s' for field in fields)
            sql = f'UPDATE "{table.db_table}" SET {changes} WHERE "{table.pk.column}" = %s'
            statements.append((sql, fields))
    return statements


def _tables(model: type[Model]) -> list[Any]:
    return [each._meta for each in (*model._meta.parents, model)]
