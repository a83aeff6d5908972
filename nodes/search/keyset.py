"""Going on after a row in any order, so that rows which come and go shift no page."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from django.db.models import F, OrderBy, Q, QuerySet

Place: TypeAlias = Sequence[Any]  # A row's value for each key of the order.


def ordered(rows: QuerySet[Any], order: Sequence[OrderBy], after: Place = ()) -> QuerySet[Any]:
    """`order` must end in a unique key."""
    names = _names(len(order))
    rows = rows.annotate(**{name: key.expression for name, key in zip(names, order, strict=True)})
    later = Q(pk__in=[])
    for name, key, value in reversed([*zip(names, order, after, strict=False)]):
        later &= Q(**{name: value})
        if value is not None:
            later |= Q(**{f"{name}__{'lt' if key.descending else 'gt'}": value})
            later |= Q(**{name: None}) if key.nulls_last else Q()
    keys = (
        OrderBy(F(n), k.descending, nulls_last=k.nulls_last)
        for n, k in zip(names, order, strict=True)
    )
    return rows.filter(later if after else Q()).order_by(*keys)


def places(rows: QuerySet[Any], order: Sequence[OrderBy], part: slice) -> dict[int, Place]:
    """By id, in order, for a `part` of what `ordered` returned."""
    return {pk: place for pk, *place in rows.values_list("pk", *_names(len(order)))[part]}


def _names(count: int) -> list[str]:
    return [f"key_{number}" for number in range(count)]
