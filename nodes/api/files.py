"""A file's bytes, in and out."""

from io import BytesIO

from django.http import HttpResponse
from django.utils.translation import gettext as _
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from nodes import operations
from nodes.api.docs import BYTES, Node, doc
from nodes.api.views import NodeEndpoint, respond, version_in
from nodes.errors import BadInput, Conflict
from nodes.files import downloads, pictures, uploads
from nodes.inputs import Input, Label


class File(NodeEndpoint):
    parser_classes = [MultiPartParser]

    @doc("Download a file or a document", BYTES)
    def get(self, request: Request, path: str) -> HttpResponse:
        node = self.node(path)
        response = downloads.response(node)
        response["ETag"] = f'"{node.version}"'
        return response

    @doc("Upload a file", Node, 200, 201, takes=BYTES, reads="encoding If-Match")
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
    @doc("Download a version", BYTES)
    def get(self, request: Request, path: str, number: int) -> HttpResponse:
        return downloads.response(operations.version_of(self.node(path), number))


class Picture(NodeEndpoint):
    @doc("Download the smaller copy of an image, which models get", BYTES)
    def get(self, request: Request, path: str) -> HttpResponse:
        if not (found := pictures.of(self.node(path))):
            raise Conflict(_("This node is not an image."))
        return HttpResponse(found[1], found[0], headers={"Cache-Control": "no-store"})


class Encoding(Input):
    encoding: Label


class ReadAgain(NodeEndpoint):
    @doc("Read a text file again in another encoding", Node, takes=Encoding)
    def post(self, request: Request, path: str) -> Response:
        node, encoding = self.node(path), Encoding.parse(self.body).encoding
        data = BytesIO(downloads.original(node))
        return respond(uploads.put(self.user, path, data, node.version, encoding)[0])
