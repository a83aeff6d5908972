"""The smaller copy of an image that was made at its upload."""

from base64 import b64encode

from nodes.files.contents import FILE
from nodes.models import Blob, MeshNode, Version


def of(node: MeshNode | Version) -> tuple[str, bytes] | None:
    """The media type and bytes of an upright PNG or JPEG. None if `node` is no image."""
    if node.node_type != FILE or "width" not in node.content:
        return None
    found = Blob.objects.filter(pk=node.content["blob"]).values_list("picture_type", "picture")
    return next(((media_type, bytes(picture)) for media_type, picture in found), None)


def for_model(node: MeshNode | Version) -> tuple[str, str] | None:
    """The same in base64, within the limits of both OpenAI and Anthropic."""
    picture = of(node)
    return picture and (picture[0], b64encode(picture[1]).decode())
