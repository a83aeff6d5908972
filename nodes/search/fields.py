"""The fields that a query can name, and where each is stored."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from django.db.models import F, Func, OuterRef, Subquery, TextField, Value
from django.db.models.functions import Cast, Coalesce, Length, Substr
from django.utils.translation import gettext as _

from nodes.errors import BadInput
from nodes.models import MeshNode, Version, folder_of
from nodes.search.expressions import ContentNumber, ContentText
from nodes.search.language import canonical

MAX_DEPTH = 10


class Field(NamedTuple):
    """An expression for each kind of value that the field can hold."""

    text: Any = None
    number: Any = None
    time: Any = None


_authors = Version.objects.filter(node=OuterRef("pk")).order_by("-number")
_last_author = Subquery(_authors.values("author__username")[:1])
_OF_EVERY_NODE = {
    "path": Field(F("path")),
    "namespace": Field(Func(folder_of(), Value("/"), function="rtrim", output_field=TextField())),
    "id": Field(Substr("path", Length(folder_of()) + 1, output_field=TextField())),
    "mainnode": Field(Coalesce(ContentText(["main_node"]), "path", output_field=TextField())),
    "name": Field(F("name")),
    "nodetype": Field(F("node_type")),
    "state": Field(Value("active")),  # What is deleted lies in the bin, out of any query's reach.
    "version": Field(number=F("version")),
    "createdby": Field(F("owner__username")),
    "createddate": Field(time=F("created_at")),
    "lastmodified": Field(time=F("modified_at")),
    "lastmodifiedby": Field(Coalesce(_last_author, "owner__username")),
}
_SHORT_FOR_CONTENT = {"description", "category", "icon", "order", "status"}
_columns: defaultdict[str, list[tuple[type[MeshNode], str]]] = defaultdict(list)


def register(model: type[MeshNode], columns: Mapping[str, str]) -> None:
    """Let `content.KEY` read a column of a kind of node that has a table of its own."""
    for key, column in columns.items():
        _columns[canonical(key)].append((model, column))


def named(key: str) -> Field:
    if canonical(key) in _OF_EVERY_NODE:
        return _OF_EVERY_NODE[canonical(key)]
    if canonical(key) in _SHORT_FOR_CONTENT:
        return _in_content([canonical(key)])
    first, *keys = key.split(".")
    if first.lower() == "content" and 0 < len(keys) <= MAX_DEPTH and all(keys) and '"' not in key:
        return _in_content(keys)
    sentence = _("There is no field “%(key)s”. To search for text with a colon, put it in quotes.")
    raise BadInput(sentence % {"key": key})


def _in_content(keys: list[str]) -> Field:
    text: Any = ContentText(keys)
    number: Any = ContentNumber(keys)
    for model, column in _columns.get(canonical(".".join(keys)), ()):
        value = Subquery(model._default_manager.filter(pk=OuterRef("pk")).values(column))
        text = Coalesce(Cast(value, TextField()), text)
        if model._meta.get_field(column).get_internal_type().endswith("IntegerField"):
            number = Coalesce(value, number, output_field=number.output_field)
    return Field(text, number)
