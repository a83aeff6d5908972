"""The nodes that a thread's model has read, and whether a place would show them to more people.

They count for the whole thread and its sub-threads, since any later round may repeat them.
"""

from collections.abc import Collection, Mapping

from nodes import audiences
from nodes.models import MeshNode
from threads.changes.edits import Edit
from threads.models import Source, Thread

MAX_SEEN = 1000


def of(thread: Thread) -> set[int]:
    return set(Source.objects.filter(thread=thread.family).values_list("node", flat=True))


def add(thread: Thread, node_ids: Collection[int]) -> None:
    rows = [Source(thread_id=thread.family, node=node_id) for node_id in node_ids]
    Source.objects.bulk_create(rows, ignore_conflicts=True)


def seen(thread: Thread) -> dict[int, int]:
    return {int(node_id): version for node_id, version in thread.seen.items()}


def saw(edit: Edit, versions: Mapping[int, int]) -> None:
    """Note the versions whose whole content the model has been given, or has written."""
    known = edit.thread.seen | {str(node_id): version for node_id, version in versions.items()}
    edit.set(seen=dict([*known.items()][-MAX_SEEN:]))


def hidden_from(place: str, node_ids: Collection[int], asker: int) -> set[int]:
    """Those of the nodes that some reader of `place` cannot read."""
    readers = audiences.of([place])[place] if node_ids else audiences.NOBODY
    if not readers.exceeds(audiences.NOBODY, asker):
        return set()
    shareable = MeshNode.objects.filter(pk__in=node_ids, owner_only=False)
    at = dict(shareable.values_list("pk", "path"))
    theirs = audiences.of(at.values())
    wide_enough = {each for each in set(theirs.values()) if not readers.exceeds(each, asker)}
    return {pk for pk in node_ids if pk not in at or theirs[at[pk]] not in wide_enough}
