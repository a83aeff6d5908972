"""One JSON object for each log record, with no content, path or key.

Libraries and exceptions quote whatever they were given, so nothing is searched for and removed.
A line gets only what is known to be harmless: words from the source code, numbers and types.
"""

import errno
import json
import logging
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from threads.engine.reporting import current_round

OWN = ("nodes", "harnesses", "threads", "meshsite")  # These packages log ids, so values stay.
HIDDEN = "…"
# Exactly these classes, which speak of a connection or a setting.
_QUOTED_ERRORS = {
    "django.core.exceptions.ImproperlyConfigured",
    "psycopg.OperationalError",
    "psycopg.errors.ConnectionTimeout",
    "redis.exceptions.ConnectionError",
}
_QUOTED_MESSAGES = {"Listen failure: %s"}


class JsonLines(logging.Formatter):
    """Of a record's `extra`, it shows the dictionary `facts`."""

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": _message(record),
            "pid": record.process,
        }
        if ids := current_round.get():
            line["thread"], line["round"] = ids
        if match := getattr(getattr(record, "request", None), "resolver_match", None):
            line["route"] = match.route  # A path would hold a thread's first words.
        if status := getattr(record, "status_code", None):
            line |= {"message": "A request failed", "status": status}
        line |= getattr(record, "facts", {})
        if record.exc_info and (error := record.exc_info[1]):
            line |= {"error": _describe(error), "stack": _stack(error)}
        return json.dumps(line, ensure_ascii=False, default=str)


def catch_strays() -> None:
    """Python itself would print these with their text."""

    def report(stray: Any) -> None:
        if stray.exc_type is not SystemExit:
            logging.getLogger(__name__).error("Nothing caught this", exc_info=stray.exc_value)

    threading.excepthook = sys.unraisablehook = report
    logging.captureWarnings(True)


def _message(record: logging.LogRecord) -> str:
    template, values = record.msg, record.args or ()
    if not _is_in_source(template):
        return f"Withheld, from {record.module}:{record.lineno}"
    trusted = record.name.partition(".")[0] in OWN or template in _QUOTED_MESSAGES

    def shown(value: object) -> object:
        if isinstance(value, BaseException):
            return _describe(value)
        return value if trusted or isinstance(value, int | float) else HIDDEN

    try:
        if isinstance(values, Mapping):
            return str(template % {name: shown(value) for name, value in values.items()})
        return str(template % tuple(map(shown, values)))
    except (TypeError, ValueError):  # Logging would print the values to explain the mismatch.
        return str(template)


def _is_in_source(template: object) -> bool:
    """Whether a caller has it as a constant. Otherwise it may have been built from anything."""
    frames = [frame for frame, _line in islice(traceback.walk_stack(sys._getframe()), 16)]
    return isinstance(template, str) and (
        any(template in frame.f_code.co_consts for frame in frames)
        or any(template is value for frame in frames for value in [*frame.f_globals.values()])
    )


def _describe(error: BaseException) -> str:
    return " from ".join(dict.fromkeys(map(_name, _causes(error))))


def _name(error: BaseException) -> str:
    name = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    if name in _QUOTED_ERRORS:
        return f"{name} ({' '.join(str(error).split())})"
    if isinstance(error, OSError) and error.errno:
        return f"{name} ({errno.errorcode.get(error.errno, 'unknown')})"
    if isinstance(error, ImportError):
        return f"{name} ({error.name})"
    code = getattr(error, "sqlite_errorname", None)  # PostgreSQL's have a class each.
    return f"{name} ({code})" if code else name


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _depth in range(8):
        if error is None:
            return
        yield error
        if isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        else:
            error = error.__cause__ if error.__suppress_context__ else error.__context__


def _stack(error: BaseException) -> list[str]:
    lines = []
    for cause in _causes(error):
        lines.append(f"Traceback of {type(cause).__name__}")
        for frame, line in traceback.walk_tb(cause.__traceback__):
            lines.append(f"{frame.f_globals.get('__name__')}:{line} {frame.f_code.co_name}")
    return lines
