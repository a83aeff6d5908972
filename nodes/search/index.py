"""Writing the full-text index. The database removes a node's row together with the node."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from itertools import accumulate

from django.db import connection

from nodes.models import MeshNode
from nodes.search import words

MAX_VOCABULARY = 1_000_000  # Bytes of distinct words. A tsvector holds just over that.

_AT_ONCE = 2000
_LONG = 20_000  # Characters.
_PUT = (
    "INSERT INTO nodes_search (node_id, name, words) VALUES {}"
    " ON CONFLICT (node_id) DO UPDATE SET name = excluded.name, words = excluded.words"
)
_ahead: ContextVar[tuple[str, str]] = ContextVar("ahead", default=("", ""))


@contextmanager
def split_ahead(text: str) -> Iterator[None]:
    """Enter before a transaction that will `put` a long text, whose words take up to a second."""
    known, split = _ahead.get()
    with _knowing(text, split if text == known else _words_of(text)):
        yield


@contextmanager
def unchanged(node: MeshNode, text: str) -> Iterator[None]:
    """As `split_ahead`, inside a transaction, for the text that `node` is findable by already."""
    row = None
    if len(text) > _LONG:
        with connection.cursor() as cursor:
            cursor.execute("SELECT words FROM nodes_search WHERE node_id = %s", [node.pk])
            row = cursor.fetchone()
    with _knowing(text, row[0].partition(" . ")[2].strip()) if row else nullcontext():
        yield


@contextmanager
def _knowing(text: str, split: str) -> Iterator[None]:
    token = _ahead.set((text, split))
    try:
        yield
    finally:
        _ahead.reset(token)


def put(node: MeshNode, text: str) -> None:
    """Make `node` findable by its name and `text`, in place of what it said before."""
    put_all({node: text})


def put_all(texts: Mapping[MeshNode, str]) -> None:
    """As `put`, for a few nodes in one statement."""
    put_entries([(node.pk, entry(node.name, text)) for node, text in texts.items()])


def put_entries(entries: Sequence[tuple[int, Mapping[str, str]]]) -> None:
    """Many to a statement, since FTS5 writes a segment for each."""
    with connection.cursor() as cursor:
        for start in range(0, len(entries), _AT_ONCE):
            some = entries[start : start + _AT_ONCE]
            values = [value for pk, each in some for value in (pk, each["name"], each["words"])]
            cursor.execute(_PUT.format(", ".join(["(%s, %s, %s)"] * len(some))), values)


def entry(name: str, text: str) -> dict[str, str]:
    named, (known, split) = words.spaced(name), _ahead.get()
    # The dot is no word, so no phrase runs across it.
    every = filter(None, [named, ".", split if text == known else _words_of(text)])
    return {"name": f" {named} ", "words": f" {' '.join(every)} "}


def settle() -> None:
    """PostgreSQL keeps new entries in a list, all of which each search reads. This files them."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT gin_clean_pending_list('nodes_search_vector')")


def compact() -> None:
    """FTS5 only marks words as deleted. This drops them, at a cost that grows with the index."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("INSERT INTO nodes_search_fts (nodes_search_fts) VALUES ('optimize')")


def _words_of(text: str) -> str:
    """A long text by line, since no other thread runs during a call of a regular expression."""
    lines = text.split("\n") if len(text) > _LONG else [text]
    every = " ".join(filter(None, map(words.spaced, lines)))
    return every if len(every) * 4 <= MAX_VOCABULARY else " ".join(_bounded(every.split(" ")))


def _bounded(every: list[str]) -> list[str]:
    """With dots for the words that first occur after the vocabulary is full."""
    distinct = dict.fromkeys(every)
    sizes = accumulate(len(word.encode()) for word in distinct)
    kept = {word for word, size in zip(distinct, sizes, strict=True) if size <= MAX_VOCABULARY}
    return [word if word in kept else "." for word in every]
