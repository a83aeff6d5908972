"""A query's terms as a filter, and its `sort` as an order."""

import operator
import re
from datetime import UTC, datetime, timedelta
from functools import reduce
from typing import Any

from django.db import models
from django.db.models import Case, Q, QuerySet, When, lookups
from django.db.models.functions import Coalesce, Left
from django.utils.translation import gettext as _

from nodes.errors import BadInput
from nodes.search import fields, places
from nodes.search.expressions import Like, Lowered
from nodes.search.language import Query, Term, Value, canonical

_COMPARISONS: dict[str, Any] = {
    "": lookups.Exact,
    ">": lookups.GreaterThan,
    ">=": lookups.GreaterThanOrEqual,
    "<": lookups.LessThan,
    "<=": lookups.LessThanOrEqual,
}
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")
_FLAGS = {"is": "main", "context": "search"}


def of(query: Query, readable: QuerySet[Any]) -> Q:
    """All but the free text. `readable` is where to look up how a path is spelt."""
    if query.scope and not any(places.is_place(t, v) for t in query.terms for v in t.values):
        raise BadInput(_("“scope” needs a path or a namespace without wildcards."))
    condition = Q()
    for term in query.terms:
        alternatives = (
            places.around(term, value, query.scope, readable)
            if places.is_place(term, value)
            else _holds(term, value)
            for value in term.values
        )
        holds = reduce(operator.or_, alternatives)
        # Not `~holds`, which would be unknown, and so not true, where the field is missing.
        condition &= Q(Case(When(holds, then=False), default=True)) if term.negated else holds
    return condition


def order(query: Query) -> list[Any]:
    """Numbers come before text, and nodes without the field last."""
    keys = []
    for written in query.sort:
        field = fields.named(re.sub("(?i)-(asc|desc)$", "", written))
        descending = written.lower().endswith("-desc")
        for key in filter(None, [field.time, field.number, field.text and _start(field.text)]):
            keys.append(models.OrderBy(key, descending, nulls_last=True))
    return keys


def _start(text: Any) -> Any:
    """As much as decides the order. A cursor holds it, and must fit into an address."""
    return Lowered(Left(text, 255, output_field=models.TextField()))


def contains(key: str, text: str) -> Q:
    return _like(fields.named(key).text, ["", text, ""])


def _holds(term: Term, value: Value) -> Q:
    if flag := _FLAGS.get(canonical(term.key)):
        if term.comparison or value.text.lower() != flag:
            sentence = _("“%(key)s” can only be “%(value)s”.")
            raise BadInput(sentence % {"key": term.key, "value": flag})
        return ~Q(path__contains="/_")
    field, compare = fields.named(term.key), _COMPARISONS[term.comparison]
    if field.time:
        return _at_time(field.time, term, value.text)
    by_number = Q()
    if field.number and _NUMBER.fullmatch(value.text):
        by_number = Q(compare(field.number, models.Value(float(value.text))))
        if term.comparison or not field.text:
            return by_number
    if not field.text:
        raise BadInput(_("“%(key)s” needs a number.") % {"key": term.key})
    if value.wild and not term.comparison:
        return _like(field.text, value.text.split("*"))
    text = field.text
    if not value.text:
        text = Coalesce(text, models.Value(""), output_field=models.TextField())
    return by_number | Q(compare(Lowered(text), Lowered(models.Value(value.text))))


def _like(text: Any, parts: list[str]) -> Q:
    pattern = "%".join(re.sub(r"[\\%_]", r"\\\g<0>", part) for part in parts)
    return Q(Like(Lowered(text), Lowered(models.Value(pattern))))


def _at_time(time: Any, term: Term, text: str) -> Q:
    """A date stands for its whole day."""
    try:
        start = datetime.fromisoformat(text.upper())
        start = start.replace(tzinfo=start.tzinfo or UTC).astimezone(UTC)
        end = start + (timedelta(days=1) if len(text) <= 10 else timedelta(microseconds=1))
    except (ValueError, OverflowError):
        sentence = _("“%(key)s” needs a date or a time, such as 2026-08-31 or 2026-08-31T14:00.")
        raise BadInput(sentence % {"key": term.key}) from None
    before, after = Q(**{f"{time.name}__lt": start}), Q(**{f"{time.name}__gte": end})
    spans = {"<": before, ">": after, ">=": ~before, "<=": ~after, "": ~before & ~after}
    return spans[term.comparison]
