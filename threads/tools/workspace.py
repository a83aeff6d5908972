"""Tools that read and change nodes, under the user's own access."""

import json
from typing import Annotated

from django.utils.translation import gettext as _
from pydantic import Field

from harnesses.contract import Image
from nodes import access, audiences, diffs, operations, patches, paths, tree
from nodes.errors import BadInput, Stale
from nodes.inputs import Content, Text
from nodes.models import Grant, MeshNode
from nodes.operations import NodeFields
from nodes.search.run import search as find
from nodes.sql.subtrees import within
from threads import enclosures
from threads.tools.definitions import Arguments, Kind, Use, tool

HITS = 25


class Search(Arguments):
    query: Text
    offset: Annotated[int, Field(ge=0, le=2**31)] = 0


@tool(Kind.READS)
def search(use: Use, given: Search) -> str:
    """Find documents and messages by their words. Filters can be added or stand alone, such as
    nodeType:Markdown, name:*plan*, namespace:"Team/Folder" or sort:lastModified-desc."""
    hits = find(use.user, given.query, HITS + 1, given.offset)
    results = [
        {"path": hit.node.path, "node_type": hit.node.node_type, "snippet": hit.snippet}
        for hit in hits[:HITS]
    ]
    use.read |= {hit.node.pk for hit in hits[:HITS]}
    more = {"next_offset": given.offset + HITS} if len(hits) > HITS else {}
    return json.dumps({"results": results, **more}, ensure_ascii=False)


class At(Arguments):
    path: Text


@tool(Kind.READS)
def get(use: Use, given: At) -> str:
    """Read a document, a file or a chat, or list a folder."""
    found = enclosures.of(use.user, _node(use, given.path.removesuffix("/*")))
    use.read |= {*found.sources}
    if found.version:
        use.seen[found.sources[0]] = found.version
    use.images += [Image(*image) for image in found.images]
    return found.text or "(It is empty.)"


class Create(At):
    node_type: Text = operations.DOCUMENT
    content: Content = {}


@tool(Kind.WRITES)
def create(use: Use, given: Create) -> str:
    """Create a node, and any folders above it. A document has node_type "Markdown" and content
    {"text": "..."}; a folder has "Folder"."""
    fields = NodeFields.parse({"node_type": given.node_type, "content": given.content})
    node = operations.create(use.user, _path(given.path), fields)
    use.seen[node.pk] = node.version
    return _wrote(use, "created", node, None)


class Patch(At):
    content: Content


@tool(Kind.WRITES)
def patch(use: Use, given: Patch) -> str:
    """Merge fields into a node's content; null removes one. {"text": "..."} replaces all of a
    document's text."""
    node = _to_change(use, given.path)
    if not _is_as_seen(use, node):
        raise Stale("It has been changed since you read it. Get it again, and keep that change.")
    changed = operations.patch(use.user, node.path, {"content": given.content}, node.version)
    use.seen[node.pk] = changed.version
    return _wrote(use, "updated", changed, node.version)


class EditContent(At):
    old_text: Annotated[Text, Field(min_length=1)]
    new_text: Text
    replace_all: bool = False


@tool(Kind.WRITES)
def edit_content(use: Use, given: EditContent) -> str:
    """Replace exact text in a document. old_text must occur once, unless replace_all is true."""
    node = _to_change(use, given.path)
    use.read.add(node.pk)  # Even a failure tells of its text.
    text = operations.document_text(node)
    count = text.count(given.old_text)
    if not count:
        raise BadInput("old_text does not occur. Get the document, and copy the text exactly.")
    if count > 1 and not given.replace_all:
        raise BadInput(f"old_text occurs {count} times. Make it longer, or set replace_all.")
    if len(text) + count * (len(given.new_text) - len(given.old_text)) > enclosures.MAX_CHARACTERS:
        raise BadInput(f"The document would pass {enclosures.MAX_CHARACTERS} characters.")
    content = {"text": text.replace(given.old_text, given.new_text)}
    changed = operations.patch(use.user, node.path, {"content": content}, node.version)
    if _is_as_seen(use, node):
        use.seen[node.pk] = changed.version
    return _wrote(use, "updated", changed, node.version)


class To(At):
    to: Annotated[Text, Field(description="The whole new path, the node's own name included.")]


@tool(Kind.WRITES)
def move(use: Use, given: To) -> str:
    """Move or rename a node, with all under it."""
    node = _node(use, given.path)
    ruled = Grant.objects.filter(within(node.path, "node__path")).values_list("node__path")
    before = audiences.of({node.path, *(path for (path,) in ruled)})
    moved = tree.move(use.user, node.path, _path(given.to))
    now_at = {path: moved.path + path.removeprefix(node.path) for path in before}
    use.written |= {*now_at.values()}  # Their readers see the new path.
    after = audiences.of(now_at.values())
    if any(after[now_at[path]].exceeds(before[path], use.user.pk) for path in before):
        use.question = _("At “%(path)s”, more people could read it.") % {"path": moved.path}
    return _wrote(use, "moved", moved, node.version, moved_from=node.path)


@tool(Kind.WRITES)
def copy(use: Use, given: To) -> str:
    """Copy a node, with all under it."""
    copies = tree.copy(use.user, _path(given.path), _path(given.to))
    use.read |= copies.keys()
    return _wrote(use, "created", next(iter(copies.values())), None, inside=len(copies) - 1)


@tool(Kind.WRITES)
def delete(use: Use, given: At) -> str:
    """Put a node, with all under it, in the bin. The user is asked first."""
    node = _node(use, given.path)
    tree.delete(use.user, node.path)
    use.question = _("“%(path)s” would go to the bin, with all under it.") % {"path": node.path}
    before, node.version = node.version, node.version + 1
    use.changed("deleted", node, before)
    return f"Put {node.path} in the bin."


def _path(written: str) -> str:
    return paths.checked(written.removeprefix("@").strip("/"))


def _node(use: Use, path: str) -> MeshNode:
    node = access.find(access.node_at, use.user, _path(path))
    if node.owner_only:  # A draft or a queued message has not been sent.
        raise access.missing(node.path)
    return node


def _to_change(use: Use, path: str) -> MeshNode:
    """A move locks the partition, and then the threads in it. So must whatever locks a thread."""
    operations.lock_partitions(_path(path))
    return _node(use, path)


def _is_as_seen(use: Use, node: MeshNode) -> bool:
    seen = use.seen.get(node.pk, node.version)
    return seen == node.version or patches.same(diffs.version_at(node, seen).content, node.content)


def _wrote(use: Use, operation: str, node: MeshNode, before: int | None, **more: object) -> str:
    if node.version == before:
        return f"{node.path} was like that already."
    use.written.add(node.path)
    use.changed(operation, node, before, **more)
    return f"{operation.capitalize()} {node.path} (version {node.version})."
