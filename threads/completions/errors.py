"""Refusals, and rounds that did not answer, in OpenAI's shape."""

import math
import re

import pydantic_core
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework.response import Response

from harnesses.contract import Fault
from nodes.api.base import error_response
from nodes.errors import Refusal
from nodes.patches import Json
from threads.completions.requests import Completion
from threads.models import Cell, CellStatus
from threads.waiting import Progress

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
# Clients act on these. Any other fault is the provider's, or the site's.
_KNOWN: dict[str, tuple[int, str]] = {
    Fault.CONTEXT_TOO_LONG: (400, "context_length_exceeded"),
    Fault.FILTERED: (400, "content_filter"),
    Fault.RATE_LIMIT: (429, "rate_limit_exceeded"),
    Fault.DAILY_LIMIT: (429, "rate_limit_exceeded"),
    Fault.BUDGET: (429, "rate_limit_exceeded"),
    Fault.MODEL_BARRED: (403, "model_not_allowed"),
}


class Unanswered(Refusal):
    """Unlike other refusals it may have changed something, and then must not be sent again."""

    param: str | None = None

    def __init__(self, status: int, code: str, sentence: str, wait: float | None = None) -> None:
        super().__init__(sentence)
        self.status, self.code, self.wait = status, code, wait


def unanswered(progress: Progress, request: Completion) -> Unanswered:
    thread, answer = progress.thread, progress.answer
    if progress.needs_approval:
        calls = answer.calls if answer else []
        sentence = _("The agent needs an approval, which this endpoint cannot give.")
        why = next((call.question for call in reversed(calls) if call.question), "")
        return Unanswered(409, "approval_required", f"{sentence} {why}".strip())
    error = answer.error if answer else ""
    if thread.retry_at:
        wait = (thread.retry_at - timezone.now()).total_seconds()
        return Unanswered(429, "rate_limit_exceeded", error or thread.summary, wait)
    if answer is None or answer.status != CellStatus.ERROR:
        return Unanswered(409, "stopped", _("The round was stopped before it had answered."))
    code = answer.fault or answer.verdict or "round_failed"
    if param := _parameter_behind(code, error, request):
        return _unsupported(param, error)
    return Unanswered(*_KNOWN.get(code, (502, code)), error)


def refuse_ignored(request: Completion, answer: Cell, content: str) -> None:
    """Some servers take a setting without a word, and answer as if it were not there."""
    if answer.status == CellStatus.COMPLETED and request.must_call:
        raise _unsupported("tool_choice", _("The model answered without calling a tool."))
    if answer.status == CellStatus.COMPLETED and request.response_format:
        try:
            pydantic_core.from_json(content)
        except ValueError:
            raise _unsupported("response_format", _("The model did not answer in JSON.")) from None


def _unsupported(param: str, why: str) -> Unanswered:
    refused = Unanswered(400, "unsupported_parameter", f"{param}: {why}")
    refused.param = param
    return refused


def _parameter_behind(fault: str, error: str, request: Completion) -> str | None:
    if fault == Fault.NO_EXTRA:
        return next((word for word in re.findall(r"\w+", error) if word in request.extras), None)
    limit = "max_completion_tokens" if request.max_completion_tokens else "max_tokens"
    parameters: dict[str, str] = {
        Fault.NO_TEMPERATURE: "temperature",
        Fault.NO_MAX_TOKENS: limit,
        Fault.NO_EFFORT: "reasoning_effort",
        Fault.NO_TOOLS: "tools",
    }
    return parameters.get(fault)


def taken_back() -> Unanswered:
    sentence = _("The answer broke off and began anew, so the text sent so far does not hold.")
    return Unanswered(502, "text_taken_back", sentence)


def shape(status: int, said: Json, param: str | None = None) -> Json:
    kind = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    code = "invalid_api_key" if status == 401 else said["code"]
    return {"error": {"message": said["detail"], "type": kind, "param": param, "code": code}}


def respond(error: Exception, context: Json) -> Response | None:
    if (response := error_response(error, context)) is None:
        return None
    status = response.status_code
    response.data = shape(status, response.data, getattr(error, "param", None))
    if isinstance(error, Unanswered) and error.wait is not None:
        response["Retry-After"] = max(math.ceil(error.wait), 1)
    elif isinstance(error, Refusal) and status != 503:
        response["X-Should-Retry"] = "false"  # The harness has retried what was worth it.
    return response
