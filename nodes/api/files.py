"""A file's bytes, in and out."""

from django.http import HttpResponse
from django.utils.translation import gettext as _
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from nodes import operations
from nodes.api.views import NodeEndpoint, respond, version_in
from nodes.errors import BadInput
from nodes.files import downloads, uploads


class File(NodeEndpoint):
    parser_classes = [MultiPartParser]

    def get(self, request: Request, path: str) -> HttpResponse:
        node = self.node(path)
        response = downloads.response(node)
        response["ETag"] = f'"{node.version}"'
        return response

    def put(self, request: Request, path: str) -> Response:
        version = version_in(request.headers.get("If-Match", "*"))
        encoding = request.query_params.get("encoding", "")
        node, created = uploads.put(self.user, path, self._source, version, encoding)
        return respond(node, 201 if created else 200)

    post = put  # What `curl -F` and forms send.

    @property
    def _source(self) -> uploads.Source:
        if not self.request.content_type.startswith("multipart/form-data"):
            return self.request._request  # Its `stream` would take a chunked body for empty.
        files = [file for _field, sent in self.request.FILES.lists() for file in sent]
        if len(files) != 1:
            raise BadInput(_("Send exactly one file."))
        source: uploads.Source = files[0]
        return source


class VersionFile(NodeEndpoint):
    def get(self, request: Request, path: str, number: int) -> HttpResponse:
        return downloads.response(operations.version_of(self.node(path), number))
