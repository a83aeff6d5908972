class Failure(Exception):
    """An outside tool has no result. Its text is a sentence that a model or an admin can act on."""


def cause(error: BaseException) -> str:
    """In the library's own words. Some errors, such as a timeout, have only their name."""
    return str(error).rstrip(".") or type(error).__name__
