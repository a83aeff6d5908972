"""Conditions on paths that an index can serve."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import BooleanField, F, Func, Q
from django.db.models.lookups import Exact

from nodes.models import folder_of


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


def _any(terms: Sequence[str]) -> str:
    """As a balanced tree, since SQLite refuses an expression that is 1,000 deep."""
    if len(terms) < 2:
        return terms[0] if terms else "(1 = 0)"
    half = len(terms) // 2
    return f"({_any(terms[:half])} OR {_any(terms[half:])})"
