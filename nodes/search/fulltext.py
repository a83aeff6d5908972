"""Reading the full-text index.

Each database's index only says which nodes have the words. Word order and rank come from the
stored words, so they are the same on both, hold at any length, and owe nothing to unreadable nodes.
"""

from collections.abc import Sequence
from typing import Any

from django.db import connection
from django.db.models import BooleanField, FloatField, Q
from django.db.models.expressions import RawSQL

from nodes.search.language import Phrase

NAME_WEIGHT = 2
TYPICAL_BYTES = 1000
MANY = 3000  # With more matches than this on the site, SQLite starts from the readable nodes.

_NODE = '"nodes_meshnode"."id"'
_ROW = f"FROM nodes_search WHERE node_id = {_NODE}"
_FTS = "SELECT rowid FROM nodes_search_fts WHERE nodes_search_fts MATCH %s"


def matching(phrases: Sequence[Phrase]) -> Q:
    """A phrase of only punctuation is ignored beside others, and alone finds nothing."""
    wanted = [phrase for phrase in phrases if not phrase.negated]
    condition = Q()
    if wanted:
        wanted = [phrase for phrase in wanted if phrase.words]
        condition = _has_all(wanted) if wanted else Q(pk__in=[])
    for phrase in phrases:
        if phrase.negated and phrase.words:
            condition &= ~_row_has(_occurs("words"), [_needle(phrase)])
    return condition


def rank(phrases: Sequence[Phrase]) -> RawSQL:
    """BM25 without word rarity, plus a bonus for each phrase in the name."""
    size = "octet_length({})" if connection.vendor == "postgresql" else "length(CAST({} AS BLOB))"
    whole, without = size.format("words"), size.format("replace(words, %s, '')")
    damping = f"(0.3 + 0.9 * CAST({whole} AS DOUBLE PRECISION) / {TYPICAL_BYTES})"
    score = (
        f"1 - 1 / (1 + ({whole} - {without}) / %s / {damping})"
        f" + CASE WHEN {_occurs('name')} THEN {NAME_WEIGHT} ELSE 0 END"
    )
    values = [each for n in map(_needle, phrases) for each in (n, len(n.encode()), n)]
    return RawSQL(f"SELECT {' + '.join([score] * len(phrases))} {_ROW}", values, FloatField())


def _has_all(phrases: Sequence[Phrase]) -> Q:
    words = [
        (word, phrase.prefix and number == len(phrase.words))
        for phrase in phrases
        for number, word in enumerate(phrase.words, 1)
    ]
    if connection.vendor == "postgresql":
        tsquery = " & ".join(f"'{word}'{':*' * prefix}" for word, prefix in dict.fromkeys(words))
        in_order = [_needle(phrase) for phrase in phrases if len(phrase.words) > 1]
        tests = ["vector @@ %s::tsquery", *[_occurs("words")] * len(in_order)]
        return _row_has(" AND ".join(tests), [tsquery, *in_order])
    match = " ".join(f'"{word}"{"*" * prefix}' for word, prefix in dict.fromkeys(words))
    exact = _row_has(" AND ".join([_occurs("words")] * len(phrases)), [*map(_needle, phrases)])
    # PostgreSQL makes this choice from its statistics. SQLite has none on words.
    with connection.cursor() as cursor:
        cursor.execute(f"{_FTS} LIMIT 1 OFFSET {MANY}", [match])
        if cursor.fetchone():
            return exact
    return Q(RawSQL(f"{_NODE} IN ({_FTS})", [match], BooleanField())) & exact


def _row_has(test: str, values: Sequence[Any]) -> Q:
    return Q(RawSQL(f"EXISTS (SELECT 1 {_ROW} AND {test})", values, BooleanField()))


def _occurs(column: str) -> str:
    return f"{'strpos' if connection.vendor == 'postgresql' else 'instr'}({column}, %s) > 0"


def _needle(phrase: Phrase) -> str:
    return f" {' '.join(phrase.words)}{'' if phrase.prefix else ' '}"
