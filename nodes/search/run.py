"""Answers a query with what one user can read."""

import re
from typing import Any, NamedTuple

from django.db.models import F, OrderBy, QuerySet

from nodes import access
from nodes.access import User
from nodes.models import MeshNode
from nodes.search import conditions, fields, fulltext, keyset, snippets, words
from nodes.search.language import Query, parse
from nodes.sql.dialects import consistent
from nodes.sql.subtrees import Subtrees

WRITTEN_IN_MARKDOWN = {"Markdown", "Thread", "ThreadMessage", "Agent", "Skill"}


class Hit(NamedTuple):
    node: MeshNode
    snippet: str  # Plain text. Empty unless the query has free text.
    place: keyset.Place


def search(user: User, query: str, limit: int, offset: int = 0) -> list[Hit]:
    """Best first, or by path without free text. A broken query raises `BadInput`."""
    return hits(user, parse(query), limit, offset)


def hits(
    user: User, query: Query, limit: int, offset: int = 0, after: keyset.Place = ()
) -> list[Hit]:
    """With `after`, an earlier hit's place, `offset` only counts towards the query's `limit:`."""
    # Not even their owner looks for drafts, queued messages and earlier branches.
    reach = access.reach(user)
    readable = MeshNode.objects.filter(Subtrees(reach), owner_only=False)
    order = conditions.order(query)
    if query.wanted:
        order += [fulltext.rank(query.wanted).desc(), F("pk").desc()]
    order += [F("path").asc()]
    with consistent():
        found = readable.filter(conditions.of(query, readable))
        tiers = fulltext.matching(found, query.phrases, reach)
        for tier in tiers[-1:] if query.sort else tiers:
            # Ids first, so that sorting does not carry whole documents.
            places = window(tier, order, query, limit, offset, after)
            if len(places) == limit:
                break
        nodes = MeshNode.objects.select_related("owner")
        if query.wanted:
            nodes = nodes.annotate(own_text=fields.named("content.text").text)
        by_id = nodes.in_bulk(places)
    if not query.wanted:
        return [Hit(by_id[pk], "", at) for pk, at in places.items()]
    wanted = snippets.pattern(query.wanted)
    return [Hit(by_id[pk], _snippet(wanted, by_id[pk]), at) for pk, at in places.items()]


def window(
    rows: QuerySet[Any],
    order: list[OrderBy],
    query: Query,
    limit: int,
    offset: int,
    after: keyset.Place,
) -> dict[int, keyset.Place]:
    """One page of the rows that the query's own `limit:` leaves."""
    start = 0 if after else offset
    count = limit if query.limit is None else max(min(limit, query.limit - offset), 0)
    return keyset.places(keyset.ordered(rows, order, after), order, slice(start, start + count))


def _snippet(wanted: re.Pattern[str], node: MeshNode) -> str:
    text = words.strings(node.content) or vars(node)["own_text"] or ""
    is_markdown = node.node_type in WRITTEN_IN_MARKDOWN or node.path.endswith(".md")
    return snippets.around(wanted, text, is_markdown=is_markdown)
