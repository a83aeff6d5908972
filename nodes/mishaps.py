"""Errors of libraries that are no fault in the code, and which a caller gets as refusals."""

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.utils.translation import gettext_lazy as _

from nodes.errors import Refusal, TooLarge, Unavailable, is_full_disk, lazily
from nodes.live import runtime


def as_refusal(error: BaseException | None) -> Refusal | None:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, runtime.OUTAGE) or is_full_disk(error):
        return Unavailable(error)
    if isinstance(error, RequestDataTooBig):
        return request_too_large()
    if isinstance(error, TooManyFieldsSent | TooManyFilesSent):
        limits = {
            "fields": settings.DATA_UPLOAD_MAX_NUMBER_FIELDS,
            "files": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
        }
        return TooLarge(
            _("A form can have at most %(fields)d fields and %(files)d files.") % limits
        )
    return None


def request_too_large() -> TooLarge:
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    return TooLarge(lazily(_("A request can be at most %(limit)d bytes long."), limit=limit))
