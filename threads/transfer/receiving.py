"""An upload's requests, which the page and the API share."""

from contextlib import suppress

from django.http import HttpRequest
from django.http.multipartparser import MultiPartParserError
from django.utils.translation import gettext as _

from nodes.access import User
from nodes.errors import BadInput
from threads.transfer import uploads
from threads.transfer.models import Import


def begin(user: User, request: HttpRequest) -> Import:
    """The body is a form with the file, or the file, or the start of one that has `size` bytes."""
    if request.content_type == "multipart/form-data":
        files = []
        with suppress(MultiPartParserError):
            files = [file for _field, sent in request.FILES.lists() for file in sent]
        if len(files) != 1:
            raise BadInput(_("Send exactly one file."))
        job = uploads.begin(user, files[0].name or "", files[0].size or 0)
        return uploads.append(user, job.pk, 0, files[0])
    length = request.headers.get("Content-Length") or None
    job = uploads.begin(user, request.GET.get("name", ""), _number(request, "size", length))
    try:
        return uploads.append(user, job.pk, 0, request)
    except BadInput:
        job.delete()
        raise


def append(user: User, import_id: int, request: HttpRequest) -> Import:
    if request.content_type == "multipart/form-data":
        raise BadInput(_("Send a piece as the body itself, and not in a form."))
    return uploads.append(user, import_id, _number(request, "offset"), request)


def _number(request: HttpRequest, name: str, default: str | None = None) -> int:
    text = request.GET.get(name, default) or ""
    if not (text.isascii() and text.isdecimal() and len(text) < 19):
        raise BadInput(_("“%(name)s” must be a number of bytes.") % {"name": name})
    return int(text)
