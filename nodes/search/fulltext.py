"""Reading the full-text index.

Each database's index only says which nodes have the words. Word order and rank come from the
stored words, so they are the same on both, hold at any length, and owe nothing to unreadable nodes.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection
from django.db.models import FloatField, QuerySet
from django.db.models.expressions import RawSQL

from nodes import paths
from nodes.models import MeshNode
from nodes.search.language import Phrase

TYPICAL_BYTES = 1000
MANY = 3000  # With more matches than this on the site, SQLite starts from the readable nodes.

Nodes = QuerySet[MeshNode]

_NODE = '"nodes_meshnode"."id"'
_NAME = "nodes_search.name"
_NAME_VECTOR = f"array_to_tsvector(string_to_array(btrim({_NAME}), ' '))"  # As it is indexed.
_FTS = "SELECT rowid FROM nodes_search_fts WHERE nodes_search_fts MATCH %s"


def matching(nodes: Nodes, phrases: Sequence[Phrase], roots: Iterable[str]) -> list[Nodes]:
    """Ever more of `nodes`, which lie within `roots`. The last has every match, and each before it
    just those that `rank` puts first, which are far fewer for a common word.

    A phrase of only punctuation is ignored beside others, and alone finds nothing.
    """
    has = f"EXISTS (SELECT 1 FROM nodes_search WHERE node_id = {_NODE} AND {_occurs('words')})"
    for phrase in phrases:
        if phrase.negated and phrase.words:
            nodes = _where(nodes, f"NOT {has}", _needle(phrase))
    if not (asked := [phrase for phrase in phrases if not phrase.negated]):
        return [nodes]
    if not (wanted := [phrase for phrase in asked if phrase.words]):
        return [nodes.none()]
    # A join, so that one read of an entry serves both to match and to rank.
    nodes = _where(nodes.extra(tables=["nodes_search"]), f"nodes_search.node_id = {_NODE}")
    if connection.vendor == "postgresql":
        return _on_postgresql(nodes, wanted, roots)
    return [_on_sqlite(nodes, wanted)]


def rank(phrases: Sequence[Phrase]) -> RawSQL:
    """Of `matching` nodes: BM25 without word rarity, outweighed by each phrase in the name."""
    size = "octet_length({})" if connection.vendor == "postgresql" else "length(CAST({} AS BLOB))"
    whole, without = size.format("words"), size.format("replace(words, %s, '')")
    damping = f"(0.3 + 0.9 * CAST({whole} AS DOUBLE PRECISION) / {TYPICAL_BYTES})"
    score = (
        f"1 - 1 / (1 + ({whole} - {without}) / %s / {damping})"
        f" + CASE WHEN {_occurs(_NAME)} THEN {len(phrases)} ELSE 0 END"
    )
    values = [each for n in map(_needle, phrases) for each in (n, len(n.encode()), n)]
    return RawSQL(" + ".join([score] * len(phrases)), values, FloatField())


def _on_postgresql(nodes: Nodes, phrases: Sequence[Phrase], roots: Iterable[str]) -> list[Nodes]:
    """The index knows each node's home or space, and so passes over the matches in all others."""
    tops = MeshNode.objects.filter(path__in={paths.partition(root) for root in roots})
    nodes = _where(nodes, "ARRAY[top] && %s::bigint[]", [*tops.values_list("pk", flat=True)])
    nodes = _where(nodes, "vector @@ %s::tsquery", _tsquery(phrases))
    nodes = _in_order(nodes, [phrase for phrase in phrases if len(phrase.words) > 1])
    any_phrase = " | ".join(_tsquery([phrase]) for phrase in phrases)
    named = _where(nodes, f"{_NAME_VECTOR} @@ %s::tsquery", any_phrase)
    named = _where(named, " OR ".join([_occurs(_NAME)] * len(phrases)), *map(_needle, phrases))
    return [named, nodes]


def _on_sqlite(nodes: Nodes, phrases: Sequence[Phrase]) -> Nodes:
    match = " ".join(f'"{word}"{"*" * prefix}' for word, prefix in _words(phrases))
    nodes = _in_order(nodes, phrases)
    # PostgreSQL makes this choice from its statistics. SQLite has none on words.
    with connection.cursor() as cursor:
        cursor.execute(f"{_FTS} LIMIT 1 OFFSET {MANY}", [match])
        return nodes if cursor.fetchone() else _where(nodes, f"{_NODE} IN ({_FTS})", match)


def _in_order(nodes: Nodes, phrases: Sequence[Phrase]) -> Nodes:
    return nodes.extra(where=[_occurs("words")] * len(phrases), params=[*map(_needle, phrases)])


def _where(nodes: Nodes, test: str, *values: Any) -> Nodes:
    return nodes.extra(where=[test], params=values)


def _tsquery(phrases: Sequence[Phrase]) -> str:
    return " & ".join(f"'{word}'{':*' * prefix}" for word, prefix in _words(phrases))


def _words(phrases: Sequence[Phrase]) -> Iterable[tuple[str, bool]]:
    """Each once, and whether it is only the start of one."""
    return dict.fromkeys(
        (word, phrase.prefix and number == len(phrase.words))
        for phrase in phrases
        for number, word in enumerate(phrase.words, 1)
    )


def _occurs(column: str) -> str:
    return f"{'strpos' if connection.vendor == 'postgresql' else 'instr'}({column}, %s) > 0"


def _needle(phrase: Phrase) -> str:
    return f" {' '.join(phrase.words)}{'' if phrase.prefix else ' '}"
