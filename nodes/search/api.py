"""`GET /api/v1/nodes?q=`."""

from collections.abc import Callable

from rest_framework.request import Request
from rest_framework.response import Response

from nodes import operations
from nodes.api.base import DEFAULT_LIMIT, MAX_LIMIT, Endpoint
from nodes.models import MeshNode
from nodes.patches import Json
from nodes.search import fields, run
from nodes.search.language import Query, canonical, parse


class QueryEndpoint(Endpoint):
    @property
    def query(self) -> Query:
        return parse(self.request.query_params.get("q", ""))

    def page_by_offset(self, fetch: Callable[[int, int], list[Json]]) -> Response:
        """For orders that no unique key gives. `fetch` takes a limit and an offset."""
        limit = self._number("limit", 1, MAX_LIMIT) or DEFAULT_LIMIT
        offset = self._number("cursor", 0, 2**31) or 0
        found = fetch(limit + 1, offset)
        following = self.page_at(offset + limit) if len(found) > limit else None
        return Response({"results": found[:limit], "next": following})


class Search(QueryEndpoint):
    def get(self, request: Request) -> Response:
        query = self.query

        def fetch(limit: int, offset: int) -> list[Json]:
            hits = run.hits(self.user, query, limit, offset)
            nodes = [hit.node for hit in hits]
            shapes = selected(query, nodes) if query.select else [*map(operations.shape, nodes)]
            if query.wanted:
                for shape, hit in zip(shapes, hits, strict=True):
                    shape["snippet"] = hit.snippet
            return shapes

        return self.page_by_offset(fetch)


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
