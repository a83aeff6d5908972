"""Naming the ways in which a provider refuses, whichever API it speaks."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from harnesses.contract import End, Fault

# Providers disagree on statuses, so these words decide first.
_BAD_KEY = re.compile(r"(?i)API.key.(not valid|invalid|expired)|(incorrect|valid) API key")
_NO_CREDIT = re.compile(r"(?i)insufficient.(quota|balance)|credit balance|API usage limits")
_TOO_LONG = re.compile(
    r"(?i)context.(length|size|window|limit)|(prompt|input) is too long|request.too.large"
    r"|maximum (prompt|model) length|token count.*exceeds|reduce the length of the messages"
)
_FILTERED = re.compile(r"(?i)content.(filter|policy)|requires moderation|exists risk")
_NO_MODEL = re.compile(r"(?i)model.not.(found|exist)|(invalid|unknown|not a valid) model\b")
_DAILY = re.compile(r"(?i)per.?day|daily|\b[RT]PD\b")
# An error inside a stream has no status of its own.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "overloaded_error": 529,
}
# Servers have many words for an ending. One that is in none of these tables is no success.
_FINISHED = {"stop", "eos", "eos_token", "end_turn", "stop_sequence", "completed"}
_CALLING = {"tool_calls", "tool_use", "function_call"}
_FAULTS = {
    **dict.fromkeys(["length", "max_tokens", "max_output_tokens"], Fault.TOKEN_LIMIT),
    **dict.fromkeys(["model_length", "model_context_window_exceeded"], Fault.TOKEN_LIMIT),
    **dict.fromkeys(["content_filter", "refusal", "safety", "recitation"], Fault.FILTERED),
    **dict.fromkeys(["error", "malformed_function_call"], Fault.STREAM_ERROR),
    **dict.fromkeys(["network_error", "insufficient_system_resource"], Fault.STREAM_ERROR),
}


class Failure(Exception):
    def __init__(self, end: End, said: str = "") -> None:
        super().__init__(end.fault)
        self.end = end
        self.said = said  # All that the provider said, for `quirks` to read. Never shown.


def refused(status: int, body: Any, headers: Mapping[str, str], key: str) -> Failure:
    said = f"HTTP {status} {body}"[:10_000]
    fault, words = _fault(status, said), _words(body, key)
    if fault is Fault.BAD_KEY:
        words = ""  # They quote part of the key.
    elif fault is Fault.UNAVAILABLE:
        words = f"(HTTP {status}) {words}"
    return Failure(End(fault, words, _retry_after(headers, said)), said)


def broke_off(error: Any, key: str) -> Failure:
    """An error that came after a status of 200."""
    fields = error if isinstance(error, dict) else {}
    code = str(fields.get("code"))
    named = _STATUS_OF_TYPE.get(code) or _STATUS_OF_TYPE.get(str(fields.get("type")), 500)
    status = int(code) if re.fullmatch(r"[45]\d\d", code) else named
    failure = refused(status, error, {}, key)
    if status == 500 and failure.end.fault is Fault.UNAVAILABLE:
        failure.end = End(Fault.STREAM_ERROR, _words(error, key))
    return failure


def ending(reason: str, has_calls: bool) -> End:
    """What a reply's finish reason says of it. Without a fault, the model has finished."""
    reason = reason.lower()
    if reason in _FINISHED or (reason in _CALLING and has_calls):
        return End()
    if not reason:
        return End(Fault.CUT_STREAM)
    return End(_FAULTS[reason]) if reason in _FAULTS else End(Fault.UNFINISHED, reason[:100])


def _fault(status: int, said: str) -> Fault:
    if status < 400:
        return Fault.REDIRECTED
    if status == 401 or _BAD_KEY.search(said):
        return Fault.BAD_KEY
    if status == 402 or _NO_CREDIT.search(said):
        return Fault.NO_CREDIT
    if status == 413 or _TOO_LONG.search(said):  # Under a 429 too: no wait helps such a request.
        return Fault.CONTEXT_TOO_LONG
    if status == 429:
        return Fault.DAILY_LIMIT if _DAILY.search(said) else Fault.RATE_LIMIT
    if status == 404 or _NO_MODEL.search(said):
        return Fault.MODEL_MISSING
    if status in (408, 409) or status >= 500:
        return Fault.UNAVAILABLE
    return Fault.FILTERED if _FILTERED.search(said) else Fault.REJECTED


def _words(error: Any, key: str) -> str:
    """The message of a provider's error object, fit to be shown."""
    if isinstance(error, list) and error:  # Gemini wraps its error in a list.
        error = error[0]
    if isinstance(error, dict):
        passed_on = error.get("metadata")  # OpenRouter's own message says only that there was one.
        inner = passed_on.get("raw") if isinstance(passed_on, dict) else None
        names = ("message", "error", "detail", "msg")
        return _words(inner or next(filter(None, map(error.get, names)), ""), key)
    if not isinstance(error, str) or error.lstrip().startswith("<"):
        return ""
    return (error.replace(key, "…") if len(key) > 7 else error)[:500]


def _retry_after(headers: Mapping[str, str], said: str) -> float | None:
    """Seconds or a date, as RFC 9110 has it. Azure counts milliseconds; Gemini uses the body."""
    number = r"\d{1,9}(?:\.\d+)?"
    if re.fullmatch(number, value := headers.get("retry-after-ms", "")):
        return float(value) / 1000
    if re.fullmatch(number, value := headers.get("retry-after", "")):
        return float(value)
    if delay := re.search(rf"retryDelay\W+({number})s", said):
        return float(delay[1])
    try:
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None
