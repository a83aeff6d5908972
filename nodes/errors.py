"""Every way to refuse a request. Each interface shows the same code and sentence."""

from django.utils.translation import gettext as _


class Refusal(Exception):
    """The request changed nothing. Its text is a sentence that names the cause."""

    status: int
    code: str


class BadInput(Refusal):
    status, code = 400, "bad_input"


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


class Unavailable(Refusal):
    status, code = 503, "unavailable"

    def __init__(self) -> None:
        super().__init__(_("The database is not available. Try again in a moment."))
