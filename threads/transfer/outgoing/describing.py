"""Threads and nodes as records, with no more in them than their reader can see."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import F

from nodes import access, paths
from nodes.access import User
from nodes.files.contents import FILE
from nodes.models import Grant, MeshNode
from nodes.patches import Json
from nodes.sql.subtrees import within
from threads import enclosures, reading
from threads.models import Call, Cell, LongResult, Source, Thread
from threads.transfer import records

WITHHELD = "(This is no longer open to the user.)"
_OWNERS_ALONE = {"composer": {}, "pinned": False, "unread": False, "sources": []}
_FOR_THE_MODEL: Json = {"enclosures": [], "recap": "", "recap_before": None, "recap_steps": 0}


def thread(user: User, given: Thread) -> records.Thread:
    own = given.owner_id == user.pk
    found = given.cells.all() if own else reading.current(given.pk)
    cells = reading.whole(found.order_by(F("position").asc(nulls_last=True), "pk"))
    read = list(Source.objects.filter(thread=given.family).values_list("node", flat=True))
    enclosed = (pk for cell in cells for each in enclosures.stored(cell) for pk in each.sources)
    closed = _closed_to(user, {*read, *enclosed})
    children = defaultdict(list)
    if any(call.delegation for cell in cells for call in cell.calls):
        for child in Thread.objects.filter(parent__thread=given.pk).order_by("pk"):
            if access.may_read(user, child):
                children[child.parent_id].append(thread(user, child))
    whole: dict[int, str] = {}
    entire = own and not closed  # Whether to give what only the model got of a result.
    if entire and any(cell.steps for cell in cells):
        whole = dict(LongResult.objects.filter(call__cell__thread=given).values_list("pk", "text"))
    messages = []
    for cell, follows in _in_lines(given, cells):
        more = {
            "follows": follows,
            "enclosures": [
                each._replace(text=WITHHELD, images=()) if closed & {*each.sources} else each
                for each in enclosures.stored(cell)
            ],
            "tool_calls": [_call(call, whole.get(call.pk), entire) for call in cell.calls],
            "children": children[cell.pk],
        }
        messages.append(records.Message(**vars(cell) | more | ({} if own else _FOR_THE_MODEL)))
    current = [cell.pk for cell in cells if not cell.branch_id]
    about = {
        "user": user.username,
        "about": given.content["main_node"],
        "sources": read,
        "leaf": current[-1] if current else None,
        "messages": messages,
    }
    return records.Thread(**vars(given) | about | ({} if own else _OWNERS_ALONE))


def versions(user: User, node: MeshNode) -> Iterator[records.Version]:
    """Oldest first, and read one at a time, since each can be large."""
    private = node.grants.filter(kind=Grant.Kind.PRIVATE).exists()
    same = {"id": node.pk, "path": node.path, "created_at": node.created_at, "private": private}
    rows = node.versions.annotate(author_name=F("author__username")).order_by("number")
    names: dict[str, str] = {}
    number = 0
    while version := rows.filter(number__gt=number).first():
        number, more = version.number, {"user": user.username, "modified_at": version.created_at}
        if version.node_type == FILE:  # Its key would let another user of this site claim it.
            more["file_name"] = names.setdefault(version.content["sha256"], version.name)
            more["content"] = {
                k: v for k, v in version.content.items() if k not in ("blob", "text")
            }
        yield records.Version(**vars(version) | same | more)


def _in_lines(given: Thread, cells: list[Cell]) -> Iterator[tuple[Cell, int | None]]:
    """Each with the one that it follows: the current line, then each branch after its own."""
    lines = defaultdict(list)
    for cell in cells:
        lines[cell.branch_id].append(cell)
    starts: list[Any] = [(None, None)]
    if any(lines):
        starts += given.branches.order_by("position", "-pk").values_list("pk", "after")
    for branch, before in starts:
        for cell in lines[branch]:
            yield cell, before
            before = cell.pk


def _call(call: Call, whole_result: str | None, entire: bool) -> records.Call:
    return records.Call(
        **vars(call) | {"whole_result": whole_result} | ({} if entire else {"images": []})
    )


def _closed_to(user: User, node_ids: Iterable[int]) -> set[int]:
    """Those that are other people's, and that the user can no longer read."""
    wanted, closed = sorted(node_ids), set()
    for start in range(0, len(wanted), 500):
        nodes = MeshNode.objects.filter(pk__in=wanted[start : start + 500]).defer("content")
        nodes = nodes.exclude(within(paths.BIN), owner=user.pk)
        closed |= {node.pk for node in {*nodes} - {*access.only_readable(user, nodes)}}
    return closed
