"""Uploads from the page, one file to a request and answered in JSON, and downloads."""

from collections.abc import Callable
from functools import wraps
from io import BytesIO
from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.cache import get_conditional_response
from django.utils.translation import gettext as _
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_POST

from nodes import access, operations
from nodes.access import Role
from nodes.errors import BadInput, Stale
from nodes.files import contents, downloads, pictures, uploads
from nodes.models import MeshNode
from nodes.pages import forms
from nodes.pages.views import opened, stamp, user_of


def upload_form(view: Callable[..., MeshNode]) -> forms.View:
    @require_POST
    @forms.for_script
    @wraps(view)
    def handle(request: HttpRequest, **arguments: Any) -> HttpResponse:
        forms.refuse_signed_out(request)
        if "file" not in request.FILES:
            raise BadInput(_("Send exactly one file."))
        node = view(request, request.FILES["file"], **arguments)
        warnings = node.content["warnings"] if node.node_type == contents.FILE else []
        return JsonResponse({"path": node.path, "name": node.name, "warnings": [*map(_, warnings)]})

    return handle


@upload_form
def add(request: HttpRequest, file: UploadedFile[bytes], path: str) -> MeshNode:
    return uploads.add(user_of(request), path, str(file.name), file)


@upload_form
def attach(request: HttpRequest, file: UploadedFile[bytes]) -> MeshNode:
    return uploads.attach(user_of(request), str(file.name), file)


@upload_form
def replace(request: HttpRequest, file: UploadedFile[bytes], path: str) -> MeshNode:
    node = opened(request, path, Role.EDITOR)
    if stamp(node) != request.POST.get("version"):
        raise Stale(_("Someone has changed this file. Reload the page, then upload it again."))
    return uploads.put(user_of(request), path, file, node.version)[0]


@forms.form
def read_again(request: HttpRequest, path: str) -> HttpResponse:
    node, encoding = opened(request, path, Role.EDITOR), request.POST.get("encoding", "")
    uploads.put(user_of(request), path, BytesIO(downloads.original(node)), node.version, encoding)
    return forms.go("node", path)


@login_required
def download(request: HttpRequest, path: str, number: int | None = None) -> HttpResponse:
    node = opened(request, path)
    return downloads.response(node if number is None else operations.version_of(node, number))


@cache_control(private=True, no_cache=True)  # A browser keeps it, but asks each time if it may.
@login_required
def picture(request: HttpRequest, path: str, number: int | None = None) -> HttpResponse:
    """The copy that the site encoded itself, which is all that ever shows inline."""
    node = opened(request, path)
    shown = node if number is None else operations.version_of(node, number)
    tag = f'"{node.pk}.{number or node.version}"'
    if unchanged := get_conditional_response(request, tag):
        return unchanged
    if not (found := pictures.of(shown)):
        raise access.missing(path)
    return HttpResponse(found[1], found[0], headers={"ETag": tag})
