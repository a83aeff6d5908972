"""Answers a query with what one user can read."""

from typing import Any, NamedTuple

from django.db.models import QuerySet

from nodes import access
from nodes.access import User
from nodes.models import MeshNode
from nodes.search import conditions, fields, fulltext, snippets, words
from nodes.search.language import Query, parse
from nodes.sql.dialects import consistent
from nodes.sql.subtrees import Subtrees


class Hit(NamedTuple):
    node: MeshNode
    snippet: str  # Plain text. Empty unless the query has free text.


def search(user: User, query: str, limit: int, offset: int = 0) -> list[Hit]:
    """Best first, or by path without free text. A broken query raises `BadInput`."""
    return hits(user, parse(query), limit, offset)


def hits(user: User, query: Query, limit: int, offset: int = 0) -> list[Hit]:
    # Not even their owner looks for drafts, queued messages and earlier branches.
    reach = access.reach(user)
    readable = MeshNode.objects.filter(Subtrees(reach), owner_only=False)
    order = conditions.order(query)
    if query.wanted:
        order += [fulltext.rank(query.wanted).desc(), "-pk"]
    with consistent():
        found = readable.filter(conditions.of(query, readable)).order_by(*order, "path")
        tiers = fulltext.matching(found, query.phrases, reach)
        for tier in tiers[-1:] if query.sort else tiers:
            # Ids first, so that sorting does not carry whole documents.
            ids = window(tier.values_list("pk"), query, limit, offset)
            if len(ids) == limit:
                break
        nodes = MeshNode.objects.select_related("owner")
        if query.wanted:
            nodes = nodes.annotate(own_text=fields.named("content.text").text)
        by_id = nodes.in_bulk([pk for (pk,) in ids])
    ordered = [by_id[pk] for (pk,) in ids]
    if not query.wanted:
        return [Hit(node, "") for node in ordered]
    wanted = snippets.pattern(query.wanted)
    return [Hit(node, snippets.around(wanted, _text(node))) for node in ordered]


def window(rows: QuerySet[Any, Any], query: Query, limit: int, offset: int) -> list[Any]:
    """One page of the rows that the query's own `limit:` leaves."""
    return list(rows[: query.limit][offset : offset + limit])


def _text(node: MeshNode) -> str:
    return words.strings(node.content) or vars(node)["own_text"] or ""
