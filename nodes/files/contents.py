"""A File node's content: what was read from the upload, and the key to its bytes."""

import hashlib
import json

from django.utils.translation import gettext as _

from nodes.errors import BadInput
from nodes.models import Blob
from nodes.patches import Json

FILE = "File"


def as_text(content: Json) -> str:
    """What a model reads. A warning comes first, so that paging cannot hide it."""
    text = content["text"]
    if "width" in content:
        text = "[An image: {media_type}, {width} × {height} pixels, {size} bytes]".format(**content)
    return "\n".join([*(f"[{warning}]" for warning in content["warnings"]), text])


def digest(content: Json) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def refuse_forged(content: Json) -> None:
    """A file's content is an upload's, unchanged, so its text and its bytes never part ways.

    Only a reader of that upload knows its key. The lock keeps the bytes until a version holds them.
    """
    if not Blob.objects.select_for_update().filter(digest=digest(content)).values("pk"):
        raise BadInput(
            _("A file's content cannot be edited. Upload a new version, or write a document.")
        )
