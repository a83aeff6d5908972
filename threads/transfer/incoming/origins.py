"""Knowing again what an earlier import brought."""

import hashlib
from collections.abc import Iterable

from django.db.models import F

from nodes import paths
from nodes.access import User
from threads.transfer.models import Origin


def key(user: User, *identity: object) -> str:
    return hashlib.sha256(repr((user.pk, *identity)).encode()).hexdigest()[:32]


def find(keys: Iterable[str]) -> dict[str, Origin]:
    """What lies in the bin is forgotten, so that an import brings it back."""
    found: dict[str, Origin] = {}
    for origin in Origin.objects.filter(key__in=keys).annotate(path=F("node__path")):
        if paths.partition(origin.path) == paths.BIN:
            origin.delete()
        else:
            found[origin.key] = origin
    return found
