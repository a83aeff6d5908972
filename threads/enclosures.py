"""Nodes as a model gets them: attached to a message, named in it, or fetched with a tool."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.utils.translation import gettext as _

from nodes import access, paths
from nodes import operations as nodes
from nodes.access import User
from nodes.errors import BadInput, TooLarge
from nodes.files import pictures
from nodes.models import MeshNode
from threads import reading
from threads.agents import finding
from threads.agents.schemas import SKILL
from threads.models import Cell, Thread

MAX_CHARACTERS = 5_000_000  # In all that one message encloses.
MAX_REFERENCES = 200
MAX_LISTED = 200

_REFERENCE = re.compile(r'(?<![^\s(])@(?:\(([^()\n]+)\)|["“]([^"”\n]+)["”]|([^\s("“]\S*))')
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_COMMAND = re.compile(r"/([^\s/]+)(?!\S)")
FOLDERS = {nodes.HOME, nodes.SPACE, nodes.FOLDER}


class Enclosure(NamedTuple):
    """A copy, so that a thread's history never shifts."""

    path: str
    text: str
    images: Sequence[Sequence[str]] = ()  # Media type and base64.
    sources: Sequence[int] = ()  # The nodes that it tells of.
    version: int | None = None  # Of the first of those, unless it only lists them.


def stored(cell: Cell) -> list[Enclosure]:
    return [Enclosure(*row) for row in cell.enclosures]


def of(user: User, node: MeshNode) -> Enclosure:
    if node.node_type in FOLDERS:
        return _listing(user, node)
    picture = pictures.for_model(node)
    return Enclosure(node.path, _text(node), [picture] if picture else [], [node.pk], node.version)


def attached(user: User, wanted: Iterable[str | None]) -> list[Enclosure]:
    return [of(user, access.find(access.node_at, user, path)) for path in wanted if path]


def named_in(user: User, text: str, place: str) -> list[Enclosure]:
    """The skill of a leading `/name`, and the `@path`s. Whatever names no node is just text."""
    command = _COMMAND.match(text)
    skill = command and finding.skill(user, command[1], place)
    found = [skill] if skill else []
    return [of(user, node) for node in found + mentioned(user, text)]


def mentioned(user: User, text: str) -> list[MeshNode]:
    if not (wanted := _paths(text)[:MAX_REFERENCES]):
        return []
    rows = MeshNode.objects.filter(path__in=wanted, owner_only=False).exclude(node_type=nodes.HOME)
    by_path = {node.path: node for node in access.only_readable(user, rows)}
    return [by_path[path] for path in wanted if path in by_path]


def picks_in(text: str) -> dict[str, str]:
    """`@agent/Name` and `@model/id` select, and attach nothing."""
    named = (reference.partition("/") for reference in _paths(text))
    return {kind: name[:255] for kind, _slash, name in named if name and kind in ("agent", "model")}


def reference_to(path: str) -> str | None:
    """How to name `path` in a message. None if it holds every kind of quote."""
    forms = (f"@{path}", f'@"{path}"', f"@({path})")
    return next((form for form in forms if _paths(form) == [path.strip("/")]), None)


def checked(enclosures: Iterable[Enclosure]) -> list[Enclosure]:
    """Each node once."""
    distinct = list({each.path: each for each in enclosures}.values())
    if sum(len(each.text) for each in distinct) > MAX_CHARACTERS:
        sentence = _("Attachments can hold at most %(limit)d characters.")
        raise TooLarge(sentence % {"limit": MAX_CHARACTERS})
    return distinct


def references(text: str) -> Iterable[tuple[int, int, str]]:
    """Where each `@path` outside code starts and ends, and its path."""
    prose = _CODE.sub(lambda code: " " * len(code[0]), text) if "@" in text else ""
    for found in _REFERENCE.finditer(prose):
        bare = (found[3] or "").rstrip(".,;:!?)'’\"”")
        end = found.start(3) + len(bare) if bare else found.end()
        try:
            yield found.start(), end, paths.checked((found[1] or found[2] or bare).strip("/"))
        except BadInput:
            continue


def _paths(text: str) -> list[str]:
    return [path for _start, _end, path in references(text)]


def _text(node: MeshNode) -> str:
    if node.node_type == SKILL:
        return f"A skill. Follow these instructions:\n\n{node.content.get('instructions', '')}"
    if node.node_type == Thread.NODE_TYPE:
        cells = reading.current(node.pk).defer("enclosures").order_by("position")
    elif node.node_type == Cell.NODE_TYPE:
        cells = Cell.objects.filter(pk=node.pk)
    else:
        return nodes.as_text(node)
    return "\n\n".join(f"{cell.role}: {cell.text}" for cell in reading.whole(cells))


def _listing(user: User, folder: MeshNode) -> Enclosure:
    inside = access.children(user, folder.path)
    rows = list(inside.values_list("pk", "path", "node_type")[: MAX_LISTED + 1])
    lines = [f"{path} ({node_type})" for _pk, path, node_type in rows[:MAX_LISTED]]
    if len(rows) > MAX_LISTED:
        lines.append(f'There are more. To page through all, search for namespace:"{folder.path}".')
    text = "\n".join(["A folder. It holds:", *lines]) if lines else "An empty folder."
    return Enclosure(folder.path, text, [], [folder.pk, *(row[0] for row in rows[:MAX_LISTED])])
