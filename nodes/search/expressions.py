"""Text and JSON as SQL that means the same on both databases."""

import json
from collections.abc import Sequence
from typing import Any

from django.db.backends.signals import connection_created
from django.db.models import BooleanField, F, FloatField, Func, TextField
from django.dispatch import receiver


@receiver(connection_created)
def _teach_sqlite_case(connection: Any, **kwargs: Any) -> None:
    """Its own `lower` knows only ASCII."""
    if connection.vendor == "sqlite":
        connection.connection.create_function(
            "unicode_lower", 1, lambda text: text and text.lower(), deterministic=True
        )


class Lowered(Func):
    """In lower case, and ordered by code point."""

    function = "unicode_lower"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        template = '(lower((%(expressions)s)::text COLLATE "default") COLLATE "C")'
        return self.as_sql(compiler, connection, template=template)


class Like(Func):
    template = r"(%(expressions)s ESCAPE '\')"
    arg_joiner = " LIKE "
    output_field = BooleanField()


class _InContent(Func):
    """The value under `keys` in a node's content."""

    sqlite: str
    postgresql: str

    def __init__(self, keys: Sequence[str]) -> None:
        super().__init__(F("content"))
        self.keys = keys

    def as_sqlite(self, compiler: Any, connection: Any, **more: Any) -> Any:
        content, _ = compiler.compile(self.get_source_expressions()[0])
        path = ".".join(["$", *map(json.dumps, self.keys)])
        return self.sqlite.format(at=f"{content}, %s"), (path,) * self.sqlite.count("{at}")

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        content, _ = compiler.compile(self.get_source_expressions()[0])
        at = f"({content}{' -> %s::text' * len(self.keys)})"
        return self.postgresql.format(at=at), (*self.keys,) * self.postgresql.count("{at}")


class ContentText(_InContent):
    """Lists and objects read as "…", since each database would spell them its own way."""

    output_field = TextField()
    sqlite = (
        "CASE json_type({at}) WHEN 'array' THEN '…' WHEN 'object' THEN '…' WHEN 'true' THEN 'true'"
        " WHEN 'false' THEN 'false' ELSE CAST(json_extract({at}) AS TEXT) END"
    )
    postgresql = (
        "CASE WHEN jsonb_typeof({at}) IN ('array', 'object') THEN '…'"
        " ELSE {at} #>> ARRAY[]::text[] END"
    )


class ContentNumber(_InContent):
    output_field = FloatField()
    sqlite = "CASE WHEN json_type({at}) IN ('integer', 'real') THEN json_extract({at}) END"
    postgresql = "CASE WHEN jsonb_typeof({at}) = 'number' THEN {at}::numeric END"
