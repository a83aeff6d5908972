"""Who made a version: a person, or an agent for them in a thread."""

from collections.abc import Iterable

from nodes import access
from nodes.access import User
from nodes.models import MeshNode, Version


def readable_threads(user: User, versions: Iterable[Version]) -> dict[int | None, str]:
    """The path, by id, of each thread behind `versions` that `user` may read."""
    if not (ids := {version.thread_id for version in versions if version.thread_id}):
        return {}
    threads = access.only_readable(user, MeshNode.objects.filter(pk__in=ids))
    return {thread.pk: thread.path for thread in threads}
