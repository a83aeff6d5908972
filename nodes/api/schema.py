"""The OpenAPI schema, from each endpoint's `doc`. Imported only when it is asked for."""

import re
from functools import cache
from typing import Any, get_args, get_origin

from django.conf import settings
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse

from nodes.api.base import DEFAULT_LIMIT, MAX_LIMIT, MAX_WAIT
from nodes.api.docs import BYTES, EVENTS, Doc, Error
from nodes.patches import Json

PREFIX = f"{settings.MESH_PREFIX}/api/v1/"

_TEXT = {"type": "string"}
_NAME = _TEXT | {"minLength": 1}
_FILE = _TEXT | {"format": "binary"}
_ID = {"type": "integer", "minimum": 0}
# By name: where it is, its schema, and what it means.
PARAMETERS: dict[str, tuple[Any, Json, str]] = {
    "path": ("path", _NAME, "A node’s path. Its slashes need no escaping."),
    "subject": ("path", _NAME, "A user’s name, group:Name, or * for everyone."),
    "q": ("query", _TEXT, "A query: words, and filters such as nodeType:Markdown."),
    "limit": (
        "query",
        _ID | {"minimum": 1, "maximum": MAX_LIMIT, "default": DEFAULT_LIMIT},
        "How many results a page holds.",
    ),
    "cursor": ("query", _TEXT, "Where the page begins. Follow “next”, which has it."),
    "wait": ("query", _ID | {"maximum": MAX_WAIT}, "Seconds to wait for the answer."),
    "items": (
        "query",
        _ID | {"maximum": 1},
        "1 sends a changed tool call alone, as an item event.",
    ),
    "encoding": ("query", _TEXT, "A text file’s encoding, where guessing it goes wrong."),
    "name": ("query", _TEXT, "The file’s name, for the report."),
    "size": ("query", _ID, "The file’s bytes in all, if more follow this body."),
    "offset": ("query", _ID, "Where in the file this body begins."),
    "form": ("path", _TEXT | {"enum": ["md", "json"]}, "Markdown, or JSON that can be imported."),
    "If-Match": ("header", _TEXT, "The ETag of the version that this change builds on."),
    "Last-Event-ID": ("header", _TEXT, "The id of the last event that you have applied."),
}
ERRORS = {
    400: "Bad input",
    401: "No valid token",
    403: "Readable, but not yours to change",
    404: "Missing, or not yours to read",
    409: "The wrong state",
    412: "A stale If-Match",
    413: "Too large",
    429: "Past a limit",
    503: "The database is unavailable",
}


@cache
def document() -> Json:
    schema: Json = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    return schema


class Operation(AutoSchema):
    @property
    def _doc(self) -> Doc:
        doc: Doc = getattr(self.view, self.method.lower()).doc
        return doc

    def is_excluded(self) -> bool:
        """The other protocols have specifications of their own."""
        method = getattr(self.view, self.method.lower())
        return not (self.path.startswith(PREFIX) and hasattr(method, "doc"))

    def get_operation_id(self) -> str:
        return "_".join([self.method.lower(), *re.findall(r"\w+", self.path.removeprefix(PREFIX))])

    def get_summary(self) -> str:
        return self._doc.summary

    def get_description(self) -> str:  # type: ignore[override]
        return ""  # Docstrings are for those who read the code.

    def get_auth(self) -> list[Json]:
        return [{"token": []}]

    def get_override_parameters(self) -> list[Any]:
        names = re.findall(r"<(?!int:)(?:\w+:)?(\w+)>", self.path_regex)
        names += self._doc.reads
        names += ["limit", "cursor"] * (get_origin(self._doc.gives) is list)
        names += ["Last-Event-ID"] * (self._doc.gives == EVENTS)
        return [
            OpenApiParameter(name, schema, place, description=meaning)
            for name in names
            for place, schema, meaning in [PARAMETERS.get(name, ("path", _NAME, ""))]
        ]

    def get_request_serializer(self) -> Any:
        if self._doc.takes == BYTES:
            form = {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
            return {BYTES: OpenApiTypes.BINARY, "multipart/form-data": form}
        return self._doc.takes and {"application/json": self._doc.takes}

    def get_response_serializers(self) -> Any:
        gives, media_type = self._doc.gives, "application/json"
        if gives == BYTES:
            gives, media_type = OpenApiTypes.BINARY, "*/*"
        elif gives == EVENTS:
            gives, media_type = OpenApiTypes.STR, EVENTS
        elif get_origin(gives) is list:
            gives = self._page(*get_args(gives))
        done = OpenApiResponse(gives, "Done")
        errors = {status: OpenApiResponse(Error, why) for status, why in ERRORS.items()}
        return {(status, media_type): done for status in self._doc.statuses} | errors

    def _page(self, shape: Any) -> Json:
        kinds = [self.resolve_serializer(s, "response").ref for s in get_args(shape) or [shape]]
        results = {"type": "array", "items": {"anyOf": kinds} if kinds[1:] else kinds[0]}
        fields = {"results": results, "next": {"type": ["string", "null"]}}
        return {"type": "object", "properties": fields, "required": [*fields]}
