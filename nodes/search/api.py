"""`GET /api/v1/nodes?q=`."""

from collections.abc import Callable

from django.core import signing
from django.utils.translation import gettext as _
from pydantic_core import to_jsonable_python
from rest_framework.request import Request
from rest_framework.response import Response

from nodes import operations
from nodes.api.base import DEFAULT_LIMIT, MAX_LIMIT, Endpoint
from nodes.api.docs import Hit, Selection, doc
from nodes.errors import BadInput
from nodes.models import MeshNode
from nodes.patches import Json
from nodes.search import fields, run
from nodes.search.keyset import Place
from nodes.search.language import Query, canonical, parse


class QueryEndpoint(Endpoint):
    @property
    def query(self) -> Query:
        return parse(self.request.query_params.get("q", ""))

    def page_by_place(
        self, fetch: Callable[[int, int, Place], list[tuple[Json, Place]]]
    ) -> Response:
        """For a query's own order. `fetch` takes a limit, how many came before, and the last one's
        place. The cursor is signed, so that only what a row held gets into the next query."""
        limit = self._number("limit", 1, MAX_LIMIT) or DEFAULT_LIMIT
        signer = signing.Signer(salt=f"cursor {self.request.query_params.get('q', '')}")
        try:
            cursor = self.request.query_params.get("cursor")
            before, after = signer.unsign_object(cursor) if cursor else (0, ())
        except signing.BadSignature:
            raise BadInput(_("This cursor is not from a page of this list.")) from None
        found, following = fetch(limit + 1, before, after), None
        if len(found) > limit:
            last = to_jsonable_python(found[limit - 1][1])
            following = self.page_at(signer.sign_object([before + limit, last], compress=True))
        return Response({"results": [shape for shape, _place in found[:limit]], "next": following})


class Search(QueryEndpoint):
    @doc("Search", list[Hit | Selection], reads="q")
    def get(self, request: Request) -> Response:
        query = self.query

        def fetch(limit: int, before: int, after: Place) -> list[tuple[Json, Place]]:
            hits = run.hits(self.user, query, limit, before, after)
            nodes = [hit.node for hit in hits]
            shapes = selected(query, nodes) if query.select else [*map(operations.shape, nodes)]
            return [
                (shape | ({"snippet": hit.snippet} if query.wanted else {}), hit.place)
                for shape, hit in zip(shapes, hits, strict=True)
            ]

        return self.page_by_place(fetch)


def selected(query: Query, nodes: list[MeshNode]) -> list[Json]:
    """Just the fields of `select:`, each under the name that it was asked by."""
    rows = MeshNode.objects.filter(pk__in=[node.pk for node in nodes])
    shapes: dict[int, Json] = {node.pk: {} for node in nodes}
    for key in query.select:
        kinds = ["content"] if canonical(key) == "content" else filter(None, fields.named(key))
        # A number has a text too, and comes after it.
        for pk, *values in rows.values_list("pk", *kinds):
            shapes[pk][key] = next((v for v in reversed(values) if v is not None), None)
    return list(shapes.values())
