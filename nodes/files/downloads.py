"""The bytes of a node or version that the caller has found through `access`."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from nodes.errors import Conflict, NotFound
from nodes.files.contents import FILE
from nodes.models import Blob, MeshNode, Version
from nodes.operations import DOCUMENT, as_text


def original(node: MeshNode | Version) -> bytes:
    if node.node_type == DOCUMENT:
        return as_text(node).encode()
    if node.node_type != FILE:
        raise Conflict(_("Only a file or a document can be downloaded."))
    for data in Blob.objects.filter(pk=node.content["blob"]).values_list("data", flat=True):
        return bytes(data)
    raise NotFound(_("This file has just been deleted."))


def response(node: MeshNode | Version) -> HttpResponse:
    """Always to be saved, and of a type that no browser would run."""
    data, name = original(node), " ".join(node.name.split())
    if node.node_type == FILE:
        media_type = node.content["media_type"]
    else:
        media_type = "text/markdown; charset=utf-8"
        name += "" if name.lower().endswith((".md", ".markdown")) else ".md"
    headers = {
        "Content-Disposition": content_disposition_header(True, name),
        "Cache-Control": "no-store",
    }
    return HttpResponse(data, media_type, headers=headers)
