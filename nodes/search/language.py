"""Reads a query. What its fields mean is for `fields` and `places` to say."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from django.utils.translation import gettext as _

from nodes.errors import BadInput
from nodes.inputs import storable
from nodes.search import words

MAX_LENGTH, MAX_TERMS = 4000, 50

_VALUE = r'"[^"]*"|[^\s"|()]+'
_KEY = re.compile(r"(-?)([A-Za-z][\w.-]*):(?!//)(>=|<=|>|<|)")
_VALUES = re.compile(
    rf"(?:\(\s*(?:{_VALUE})(?:(?:\s+OR\s+|\|)(?:{_VALUE}))*\s*\)"
    rf"|(?:{_VALUE})(?:\|(?:{_VALUE}))*|)(?=\s|$)",
    re.IGNORECASE,
)
_ONE_VALUE = re.compile(rf"\s+OR\s+|({_VALUE})", re.IGNORECASE)
_TEXT = re.compile(r'(-?)("[^"]*"\*?|[^\s"]+)')


class Value(NamedTuple):
    text: str
    wild: bool  # Has a `*` outside quotes.


class Term(NamedTuple):
    key: str
    comparison: str
    values: list[Value]  # Any of them. The empty value is one.
    negated: bool


class Phrase(NamedTuple):
    """Words in a row. The last may be only the start of one."""

    words: list[str]
    prefix: bool
    negated: bool
    written: str


@dataclass
class Query:
    terms: list[Term] = field(default_factory=list)
    phrases: list[Phrase] = field(default_factory=list)
    sort: list[str] = field(default_factory=list)
    select: list[str] = field(default_factory=list)
    scope: str | None = None
    limit: int | None = None

    @property
    def wanted(self) -> list[Phrase]:
        return [phrase for phrase in self.phrases if phrase.words and not phrase.negated]


def canonical(key: str) -> str:
    """`nodeType`, `node_type` and `NODETYPE` are one key."""
    return key.lower().replace("_", "")


def parse(text: str) -> Query:
    if len(text) > MAX_LENGTH:
        raise BadInput(_("A query can be at most %(limit)d characters.") % {"limit": MAX_LENGTH})
    query, rest = Query(), storable(text)
    while rest := rest.lstrip():
        rest = _take_term(query, rest) if _KEY.match(rest) else _take_phrase(query, rest)
    values = [value for term in query.terms for value in term.values]
    if len([*values, *query.phrases, *query.sort, *query.select]) > MAX_TERMS:
        raise BadInput(_("A query can have at most %(limit)d terms.") % {"limit": MAX_TERMS})
    return query


def _take_phrase(query: Query, text: str) -> str:
    if not (found := _TEXT.match(text)):
        raise BadInput(_("A quotation mark in the query is not closed."))
    sign, written = found.groups()
    phrase = Phrase(words.split(written), written[-1] == "*", bool(sign), written.strip('"*'))
    query.phrases.append(phrase)
    return text[found.end() :]


def _take_term(query: Query, text: str) -> str:
    start = _KEY.match(text)
    assert start
    sign, key, comparison = start.groups()
    if not (found := _VALUES.match(text, start.end())):
        sentence = _('The value of “%(key)s” is malformed. Write a, "a b", a|b or (a OR b).')
        raise BadInput(sentence % {"key": key})
    written = [value for value in _ONE_VALUE.findall(found[0]) if value] or ['""']
    values = [Value(each.strip('"'), each[0] != '"' and "*" in each) for each in written]
    if comparison and not all(value.text for value in values):
        raise BadInput(_("The comparison of “%(key)s” needs a value.") % {"key": key})
    if canonical(key) not in ("sort", "select", "scope", "limit"):
        query.terms.append(Term(key, comparison, values, bool(sign)))
    elif sign or comparison or len(values) > 1 or not values[0].text:
        raise BadInput(_("“%(key)s” takes one plain value.") % {"key": key})
    else:
        _set_option(query, canonical(key), values[0].text)
    return text[found.end() :]


def _set_option(query: Query, key: str, value: str) -> None:
    if key == "sort":
        query.sort += value.split(",")
    elif key == "select":
        query.select += value.split(",")
    elif key == "scope":
        query.scope = value.lower()
    elif re.fullmatch("[1-9][0-9]{0,8}", value):
        query.limit = int(value)
    else:
        raise BadInput(_("A query’s limit is a positive number, such as limit:10."))
