"""Every way to refuse a request. Each interface shows the same code and sentence."""

import errno
import sqlite3
from collections.abc import Callable

from django.utils.functional import lazy
from django.utils.translation import gettext_lazy as _


class Refusal(Exception):
    """The request changed nothing. Its text is a sentence that names the cause."""

    status: int
    code: str


class BadInput(Refusal):
    status, code = 400, "bad_input"


class SignedOut(Refusal):
    status, code = 401, "not_authenticated"


class Forbidden(Refusal):
    status, code = 403, "forbidden"


class NotFound(Refusal):
    status, code = 404, "not_found"


class Conflict(Refusal):
    status, code = 409, "conflict"


class Stale(Refusal):
    status, code = 412, "stale"


class TooLarge(Refusal):
    status, code = 413, "too_large"


class TooMany(Refusal):
    status, code = 429, "too_many"


class TooFast(TooMany):
    """The same request may succeed after `wait` seconds."""

    def __init__(self, sentence: object, wait: float) -> None:
        super().__init__(sentence)
        self.wait = wait


class Unavailable(Refusal):
    status, code = 503, "unavailable"

    def __init__(self, error: BaseException | None = None) -> None:
        if isinstance(error, OSError) or is_full_disk(error):
            super().__init__(_("The server’s disk is full. Try again when it has room."))
        else:
            super().__init__(_("The database is not available. Try again in a moment."))


def is_full_disk(error: BaseException | None) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    driver_error = error and error.__cause__
    return (
        getattr(driver_error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(driver_error, "sqlstate", None) == "53100"
    )


# Fills in a sentence that is made before its reader's language is known.
lazily: Callable[..., object] = lazy(lambda sentence, **values: sentence % values, str)
