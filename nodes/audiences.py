"""Who can read a path, as a value that can be compared with another path's."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple

from django.contrib.auth import get_user_model

from nodes import access, groups, paths
from nodes.models import Grant

_ANYONE = 0  # Stands for a user whom no grant names, such as one who joins later.


class Audience(NamedTuple):
    everyone: bool
    apart: frozenset[int] = frozenset()  # The users for whom the opposite holds.

    def holds(self, user_id: int) -> bool:
        return self.everyone != (user_id in self.apart)

    def exceeds(self, other: "Audience", asker: int) -> bool:
        """Whether someone besides `asker` is in this one and not in `other`."""
        people = (self.apart | other.apart | {_ANYONE}) - {asker}
        return any(self.holds(person) and not other.holds(person) for person in people)


NOBODY = Audience(everyone=False)


def of(wanted: Collection[str]) -> dict[str, Audience]:
    """By the rule of `access.role`, for all users at once."""
    above = {at for path in wanted for at in paths.lineage(path)}
    grants = defaultdict(list)
    for grant in Grant.objects.filter(node__path__in=above).select_related("node"):
        grants[grant.node.path].append(grant)
    users = get_user_model().objects.filter(username__in={*map(paths.partition, wanted)})
    homes = dict(users.values_list("username", "pk"))
    members = cache(_members)

    @cache
    def under(ruled: str) -> Audience:
        if paths.partition(ruled) == paths.BIN:
            return NOBODY
        given = [
            (grant, members(grant.group_id) if grant.group_id else {grant.user_id or _ANYONE})
            for at in paths.lineage(ruled)
            for grant in grants.get(at, ())
        ]
        home = homes.get(paths.partition(ruled), _ANYONE)
        people = {home}.union(*(to for _grant, to in given))
        everyone = _reads(_ANYONE, ruled, given)
        reads = {p: p == home or _reads(p, ruled, given) for p in people - {_ANYONE}}
        return Audience(everyone, frozenset(p for p in reads if reads[p] != everyone))

    def last_ruled(path: str) -> str:
        return max(
            (at for at in paths.lineage(path) if at in grants), default=paths.partition(path)
        )

    return {path: under(last_ruled(path)) for path in wanted}


def _reads(person: int, path: str, given: Iterable[tuple[Grant, set[int]]]) -> bool:
    rules = defaultdict(list)
    for grant, to in given:
        if person in to or _ANYONE in to:
            rules[grant.node.path].append(access.Rule(grant.kind, grant.role, grant.denied))
    return access.decide(path, rules) >= access.Role.VIEWER


def _members(group_id: int) -> set[int]:
    return set(groups.members(group_id).values_list("user", flat=True))
