"""`path:`, `namespace:` and `scope:`, as conditions that the indexes on paths can serve."""

from typing import Any

from django.db import models
from django.db.models import Q, QuerySet
from django.db.models.functions import Concat, Left
from django.db.models.lookups import Exact
from django.utils.translation import gettext as _

from nodes import paths
from nodes.errors import BadInput
from nodes.search.expressions import Lowered
from nodes.search.language import Term, Value, canonical
from nodes.sql.subtrees import children_of, within


def is_place(term: Term, value: Value) -> bool:
    return canonical(term.key) in ("path", "namespace") and not (term.comparison or value.wild)


def around(term: Term, value: Value, scope: str | None, readable: QuerySet[Any]) -> Q:
    path = value.text.strip("/")
    path = path and _as_stored(paths.checked(path), readable)
    itself, above = Q(path=path), Q(path__in=paths.lineage(path))
    subtree = within(path) if path else Q(path__gt="")
    scopes = {
        "exact": itself,
        "children": children_of(path),
        "descendants": subtree & ~itself,
        "subtree": subtree,
        "ancestors": above & ~itself,
        "ancestorsandself": above,
        "hierarchy": above | subtree,
    }
    if scope and scope not in scopes:
        sentence = _("There is no scope “%(scope)s”. The scopes are %(scopes)s.")
        raise BadInput(sentence % {"scope": scope, "scopes": ", ".join(scopes)})
    if canonical(term.key) == "path":
        return scopes[scope or "exact"]
    return scopes[scope or "children"] & ~itself


def _as_stored(path: str, readable: QuerySet[Any]) -> str:
    """Ignoring case takes a scan, so it is tried only if nothing is spelt just so."""
    if readable.filter(within(path)).exists():
        return path
    start = Left(Concat("path", models.Value("/"), output_field=models.TextField()), len(path) + 1)
    alike = readable.filter(Exact(Lowered(start), Lowered(models.Value(f"{path}/"))))
    return str(alike.order_by("path").values_list("path", flat=True).first() or path)[: len(path)]
