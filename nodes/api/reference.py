"""The schema, and a page that shows it. Neither needs a login, since they hold no data."""

import json
from collections import defaultdict
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from nodes.patches import Json


class Piece(NamedTuple):
    """Of a type in words. A shape's name is a link."""

    text: str
    is_shape: bool = False


@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    return JsonResponse(_document())


@require_safe
def reference(request: HttpRequest) -> HttpResponse:
    document, groups = _document(), defaultdict[str, list[Json]](list)
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            groups[operation["tags"][0]].append(_operation(method, path, operation))
    shapes = [
        {
            "name": name,
            "about": shape.get("description", ""),
            "fields": _fields(shape),
            "type": _type(shape),
        }
        for name, shape in document["components"]["schemas"].items()
    ]
    largest_first = dict(sorted(groups.items(), key=lambda group: -len(group[1])))
    return render(request, "api/reference.html", {"groups": largest_first, "shapes": shapes})


def _document() -> Json:
    from nodes.api.schema import document  # Few sites are ever asked, and it takes memory.

    return document()


def _operation(method: str, path: str, operation: Json) -> Json:
    done = {status: reply for status, reply in operation["responses"].items() if status < "300"}
    parameters = [
        each | {"type": _type(each["schema"]), "about": each.get("description", "")}
        for each in operation.get("parameters", ())
    ]
    return operation | {
        "method": method.upper(),
        "segments": path.split("/")[1:],
        "fields": parameters,
        "takes": _body(operation.get("requestBody", {})),
        "statuses": ", ".join(done),
        "gives": _body(next(iter(done.values()))),
    }


def _body(message: Json) -> list[Piece]:
    for media_type, content in message.get("content", {}).items():
        return _type(content["schema"]) if media_type == "application/json" else [Piece(media_type)]
    return []


def _fields(shape: Json) -> list[Json]:
    return [
        {
            "name": name,
            "type": _type(field),
            "required": name in shape.get("required", ()),
            "about": field.get("description", ""),
        }
        for name, field in shape.get("properties", {}).items()
    ]


def _type(schema: Json) -> list[Piece]:
    match schema:
        case {"$ref": address}:
            return [Piece(address.rpartition("/")[2], is_shape=True)]
        case {"anyOf": kinds}:
            return [piece for kind in kinds for piece in (Piece(" | "), *_type(kind))][1:]
        case {"enum": values}:
            return [Piece(" | ".join(map(json.dumps, values)))]
        case {"const": value}:
            return [Piece(json.dumps(value))]
        case {"items": each}:
            return [Piece("["), *_type(each), Piece("]")]
        case {"properties": {"results": results}}:
            return [Piece("{results: "), *_type(results), Piece(", next}")]
    return [Piece(schema.get("format") or schema.get("type", "any"))]
