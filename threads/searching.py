"""Threads and messages in the query language."""

from django.db.models import QuerySet

from nodes.access import User
from nodes.search import conditions, fields
from nodes.search.language import Query, canonical
from threads import reading
from threads.models import Cell, Thread

# Only what every reader of a thread sees: a filter on anything else would give it away.
_OF_THREADS = ("status", "requested_status", "summary")
_OF_MESSAGES = (
    *("role", "status", "text", "verdict", "error", "harness", "agent", "model", "effort"),
    *("position", "input_tokens", "output_tokens"),
)


def register_fields() -> None:
    fields.register(Thread, {name: name for name in _OF_THREADS})
    fields.register(Cell, {name: name for name in _OF_MESSAGES})
    fields.register(Cell, {"agent_name": "agent", "model_name": "model"})


def own_threads(user: User, query: Query) -> QuerySet[Thread]:
    """Of `reading.listed`. Free text narrows by name. Done ones show only if asked by status."""
    threads = reading.listed(user)
    threads = threads.filter(conditions.of(query, threads))
    for phrase in query.phrases:
        named = conditions.contains("name", phrase.written)
        threads = threads.filter(~named if phrase.negated else named)
    by_status = any(canonical(term.key) in ("content.status", "status") for term in query.terms)
    return threads if by_status else reading.still_open(threads)
