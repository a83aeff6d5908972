"""Who is in a group. The members of a subgroup count as members of the groups above it."""

from collections.abc import Collection, Mapping
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import QuerySet

from nodes.models import Subgroup


def of(user_id: int) -> set[int]:
    return of_each([user_id])[user_id]


def of_each(user_ids: Collection[int]) -> dict[int, set[int]]:
    direct: dict[int, set[int]] = {user: set() for user in user_ids}
    for user, group in _memberships().filter(user__in=user_ids).values_list("user", "group"):
        direct[user].add(group)
    above = _links(set().union(*direct.values()), "member", "group")
    return {user: _closure(found, above) for user, found in direct.items()}


def members(group_id: int) -> QuerySet[Any]:
    """Their ids, as a subquery."""
    return _memberships().filter(group__in=_links({group_id}, "group", "member")).values("user")


def _memberships() -> QuerySet[Any]:
    return get_user_model().groups.through.objects.all()


def _links(groups: set[int], start: str, end: str) -> dict[int, set[int]]:
    """For `groups` and all that they lead to, where each leads."""
    links: dict[int, set[int]] = {}
    while new := groups - links.keys():
        links |= {group: set() for group in new}
        for one, other in Subgroup.objects.filter(**{f"{start}__in": new}).values_list(start, end):
            links[one].add(other)
        groups = groups.union(*links.values())
    return links


def _closure(found: set[int], links: Mapping[int, set[int]]) -> set[int]:
    groups: set[int] = set()
    while new := found - groups:
        groups |= new
        found = set().union(*(links[group] for group in new))
    return groups
