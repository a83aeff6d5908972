"""Who is in a group. The members of a subgroup count as members of the groups above it."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import QuerySet

from nodes.models import Subgroup


def of(user_id: int) -> set[int]:
    direct = _memberships().filter(user=user_id).values_list("group", flat=True)
    return _closure(direct, "member", "group")


def members(group_id: int) -> QuerySet[Any]:
    """Their ids, as a subquery."""
    return _memberships().filter(group__in=_closure([group_id], "group", "member")).values("user")


def _memberships() -> QuerySet[Any]:
    return get_user_model().groups.through.objects.all()


def _closure(found: Iterable[int], start: str, end: str) -> set[int]:
    groups: set[int] = set()
    while new := set(found) - groups:
        groups |= new
        found = Subgroup.objects.filter(**{f"{start}__in": new}).values_list(end, flat=True)
    return groups
