"""What `workspace/content.html` shows of a node's shape, at first and on each live update."""

import json

from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext

from nodes.files.contents import FILE
from nodes.markdown.render import render
from nodes.operations import DOCUMENT
from nodes.patches import Json

PREVIEW_CHARACTERS = 200_000
EDITORS = {"Agent": "edit-agent", "Skill": "edit-skill"}  # The names of their URLs.


def content_of(node: Json) -> Json:
    kind, content = node["node_type"], node["content"]
    if kind == DOCUMENT:
        return {"html": _markdown(content["text"]), "is_document": True}
    if kind == FILE:
        return _file(node)
    if kind in EDITORS:
        return {
            "editor": EDITORS[kind],
            "description": _markdown(content.get("description")),
            "html": _markdown(content.get("instructions")),
        }
    shown = content and json.dumps(content, ensure_ascii=False, indent=2)
    return {"json": shown, "holds_files": True}


def _file(node: Json) -> Json:
    content = node["content"]
    text = content["text"][:PREVIEW_CHARACTERS]
    return {
        "file": content,
        "path": node["path"],
        "warnings": [*map(gettext, content["warnings"])],
        "text": text,
        "html": content["media_type"] == "text/markdown" and _markdown(text),
        "is_partial": text != content["text"],
    }


def _markdown(text: object) -> SafeString:
    return mark_safe(render(str(text or "")))
