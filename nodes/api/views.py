from functools import partial

from django.http import StreamingHttpResponse
from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response

from nodes import access, operations
from nodes.api.base import Endpoint
from nodes.errors import BadInput, Conflict
from nodes.models import MeshNode
from nodes.operations import NodeFields

# What a client that sends back a node it has read cannot change.
READ_ONLY = {"path", "created_by", "version"}


class NodeView(Endpoint):
    def get(self, request: Request, path: str) -> Response:
        return _respond(access.find(access.node_at, self.user, path))

    def put(self, request: Request, path: str) -> Response:
        fields = NodeFields.parse({k: v for k, v in self.body.items() if k not in READ_ONLY})
        node, created = operations.put(self.user, path, fields, _expected_version(request))
        return _respond(node, 201 if created else 200)

    def patch(self, request: Request, path: str) -> Response:
        return _respond(operations.patch(self.user, path, self.body, _expected_version(request)))


class NodeEventsView(Endpoint):
    def get(self, request: Request, path: str) -> StreamingHttpResponse:
        node = access.find(access.node_at, self.user, path)
        if node.node_type in {"Thread", "ThreadMessage"}:
            raise Conflict(_("A thread and its messages stream from /api/v1/threads."))
        return self.events(node.pk, partial(operations.snapshot, node.pk))


def _respond(node: MeshNode, status: int = 200) -> Response:
    return Response(operations.shape(node), status, headers={"ETag": f'"{node.version}"'})


def _expected_version(request: Request) -> int | None:
    tag = request.headers.get("If-Match", "*").removeprefix("W/").strip('"')
    if tag == "*":
        return None
    if not (tag.isdecimal() and len(tag) < 20):
        raise BadInput(_('If-Match must be the ETag of one version, such as "3".'))
    return int(tag)
