"""Conditions on paths that an index can serve."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.db.models import BooleanField, F, Func, Q
from django.db.models.lookups import Exact

from nodes.models import folder_of

MANY = 64


def children_of(path: str) -> Q:
    """The nodes one step under `path`; under "", the homes and spaces."""
    return Q(Exact(folder_of(), f"{path}/" if path else ""))


def within(path: str, field: str = "path") -> Q:
    """`path` and all under it."""
    return Q(Subtrees({path: []}, field))


class Subtrees(Func):
    """True within any of the roots, except within that root's holes."""

    output_field = BooleanField()

    def __init__(self, holes_by_root: Mapping[str, Sequence[str]], field: str = "path") -> None:
        super().__init__(F(field))
        self.holes_by_root = holes_by_root

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **more: Any) -> tuple[str, Any]:
        path, _ = compiler.compile(self.get_source_expressions()[0])
        # "0" follows "/", so the first two tests are the range and the last drops `root-2`.
        one = f"({path} >= %s AND {path} < %s AND ({path} = %s OR {path} >= %s))"
        terms, bounds = [], []
        for root, holes in self.holes_by_root.items():
            terms.append(f"({one} AND NOT {_any([one] * len(holes))})" if holes else one)
            bounds += [bound for at in (root, *holes) for bound in (at, f"{at}0", at, f"{at}/")]
        return _any(terms), bounds

    def as_sqlite(self, compiler: Any, connection: Any, **more: Any) -> tuple[str, Any]:
        """SQLite takes the square of a statement's terms to prepare it, so many go in as data."""
        if sum(1 + len(holes) for holes in self.holes_by_root.values()) <= MANY:
            return self.as_sql(compiler, connection)
        path, _ = compiler.compile(self.get_source_expressions()[0])
        inside = (
            "SELECT inside.path FROM json_each(%s) span CROSS JOIN nodes_meshnode inside"
            " ON inside.path >= json_extract(span.value, '$[0]')"
            " AND inside.path < json_extract(span.value, '$[1]')"
        )
        return f"({path} IN ({inside}))", [json.dumps([*self._spans()], ensure_ascii=False)]

    def _spans(self) -> Iterator[tuple[str, str]]:
        """Half-open. No path holds a control character, so "\\x01" ends the span of just one."""
        for root, holes in self.holes_by_root.items():
            edges = sorted(at + end for at in (root, *holes) for end in ("", "\x01", "/", "0"))
            yield from zip(edges[::2], edges[1::2], strict=True)


def _any(terms: Sequence[str]) -> str:
    """As a balanced tree, since SQLite refuses an expression that is 1,000 deep."""
    if len(terms) < 2:
        return terms[0] if terms else "(1 = 0)"
    half = len(terms) // 2
    return f"({_any(terms[:half])} OR {_any(terms[half:])})"
