"""The ORM's queries with their SQL built once.

Building a statement costs ten times what running it does, and a message passes some thirty on its
way. Only that way uses these. They run on the primary, and send no model signals.
"""

from collections.abc import Callable, Iterable
from functools import cache
from inspect import signature
from typing import Any, Generic, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, IntegerField, Model, QuerySet

P = ParamSpec("P")
Row = TypeVar("Row", bound=Model)


class _Argument(Expression):
    """Stands in the query where an argument will go."""

    def __init__(self, number: int) -> None:
        super().__init__(output_field=IntegerField())
        self.number = number

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", (self,)


class prepared(Generic[P, Row]):
    """Turns a function that builds a queryset of whole rows into one that returns them as a list.

    Its arguments are positional, go only into filters, and reach the driver as they are.
    """

    def __init__(self, build: Callable[P, QuerySet[Row]]) -> None:
        self._build: Callable[..., QuerySet[Row]] = build
        self._compiled: tuple[Any, ...] | None = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> list[Row]:
        self._compiled = self._compiled or self._compile()
        model, sql, parameters, names, compiler, converters = self._compiled
        values: Any = [args[p.number] if isinstance(p, _Argument) else p for p in parameters]
        with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
            cursor.execute(sql, values)
            rows = compiler.apply_converters(cursor.fetchall(), converters)
        return [model.from_db(DEFAULT_DB_ALIAS, names, row) for row in rows]

    def _compile(self) -> tuple[Any, ...]:
        rows = self._build(*map(_Argument, range(len(signature(self._build).parameters))))
        compiler: Any = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        columns = [column for column, *_ in compiler.select]
        names = [column.target.attname for column in columns]
        return rows.model, sql, parameters, names, compiler, compiler.get_converters(columns)


def insert(row: Model) -> None:
    """As `row.save(force_insert=True)`, for a model with at most one parent."""
    connection = connections[DEFAULT_DB_ALIAS]
    returns = connection.features.can_return_columns_from_insert
    with connection.cursor() as cursor:
        for number, (sql, fields) in enumerate(_inserts(type(row))):
            values = [f.get_db_prep_save(getattr(row, f.attname), connection) for f in fields]
            cursor.execute(sql + " RETURNING id" * (returns and not number), values)
            if not number:
                row.pk = vars(row)["id"] = cursor.fetchone()[0] if returns else cursor.lastrowid
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update(row: Model, names: Iterable[str]) -> None:
    """As `row.save(update_fields=names)`."""
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        for sql, fields in _updates(type(row), frozenset(names)):
            values = [f.get_db_prep_save(getattr(row, f.attname), connection) for f in fields]
            cursor.execute(sql, [*values, row.pk])


_Statements = list[tuple[str, list["Field[Any, Any]"]]]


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
