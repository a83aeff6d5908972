from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile

from django.db.models import QuerySet

from nodes import operations
from nodes.models import MeshNode, Version

CONTEXT = 3
# Matching can take the product of the two lengths. Past this, all the changed part shows as new.
MAX_PAIRS = 25_000_000


def of_version(version: Version) -> list[str]:
    """What this version changed."""
    return since(version.number - 1, version)


def since(number: int, version: Version) -> list[str]:
    before = _up_to(version.node_id, number).last()
    return between(operations.as_text(before) if before else "", operations.as_text(version))


def version_at(node: MeshNode, number: int) -> Version:
    """What the node held at that number. A move takes a number, and stores no version."""
    return _up_to(node.pk, number).last() or operations.version_of(node, number)


def _up_to(node_id: int, number: int) -> QuerySet[Version]:
    return Version.objects.filter(node=node_id, number__lte=number).order_by("number")


def between(before: str, after: str) -> list[str]:
    """Lines that start with "+", "-" or a space, and "…" where unchanged ones are left out."""
    old, new = before.splitlines(), after.splitlines()
    start = max(_alike(old, new) - CONTEXT, 0)
    end = max(_alike(old[start:][::-1], new[start:][::-1]) - CONTEXT, 0)
    return list(_lines(old[start : len(old) - end], new[start : len(new) - end]))


def _lines(old: list[str], new: list[str]) -> Iterator[str]:
    groups = [[("replace", 0, len(old), 0, len(new))]]
    if len(old) * len(new) <= MAX_PAIRS:
        groups = list(SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT))
    for number, group in enumerate(groups):
        if number:
            yield "…"
        for tag, a, b, c, d in group:
            yield from ((" " if tag == "equal" else "-") + line for line in old[a:b])
            yield from ("+" + line for line in new[c:d] if tag != "equal")


def _alike(old: list[str], new: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))))
