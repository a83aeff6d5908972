"""Turns what Copilot's runtime reports into events."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from copilot import session_events as reports

from harnesses.contract import End, Event, Fault, Reasoning, Step, Text, ToolCall, Usage, Working
from harnesses.providers.failures import ending
from harnesses.providers.model import RETRY_SECONDS
from harnesses.runtimes.base import refused


class Reader:
    def __init__(self) -> None:
        self.refusal: End | None = None  # The latest, while the runtime waits to try again.
        self.served = ""  # What the provider calls the model.
        self._begin()

    def take(self, report: object) -> Iterator[Event]:
        match report:
            case reports.AssistantMessageDeltaData(delta_content=text):
                self._spoke = self._streamed = True
                yield Text(text)
            case reports.AssistantReasoningDeltaData(delta_content=text):
                self._streamed = True
                yield Reasoning(text)
            case reports.AssistantToolCallDeltaData():
                self._streamed = True
                self._arguments[report.tool_call_id] += report.input_delta
                yield Working()
            case reports.AssistantUsageData():
                yield from self._usage(report)
            case reports.AssistantMessageData():
                yield from self._message(report)
            # The SDK leaves the provider's own name for the model out of its typed reports.
            case reports.RawSessionEventData(raw={"modelCall": {"response_model": str(served)}}):
                self.served = served
                yield Usage(served)
            case reports.ModelCallFailureData():
                yield self._failure(report)
            case reports.AssistantTurnRetryData():
                self.refusal = None
                yield End(Fault.CUT_STREAM) if self._streamed else Working()
            case reports.SessionTruncationData() | reports.SessionCompactionStartData():
                yield End(Fault.CONTEXT_TOO_LONG)  # No option keeps it from shortening a history.
            case reports.SessionErrorData(status_code=status, message=words):
                status = 401 if report.error_type == "authentication" else status
                yield self.refusal or refused(status or 400, words)
            case reports.SessionIdleData():
                yield ending(self._finish if self._answered else "", has_calls=False)

    def _begin(self) -> None:
        self._spoke = self._streamed = self._answered = False
        self._arguments: dict[str, str] = defaultdict(str)  # As written: it blanks broken ones.
        self._calls: list[ToolCall] = []
        self._failures = 0
        self._finish = "stop"  # Unless the runtime reports another.

    def _usage(self, usage: reports.AssistantUsageData) -> Iterator[Event]:
        model, self._finish = self.served or usage.model, usage.finish_reason or self._finish
        cached = usage.cache_read_tokens, usage.cache_write_tokens
        yield Usage(model, usage.input_tokens, usage.output_tokens, *cached)
        if usage.content_filter_triggered:
            yield End(Fault.FILTERED)
        elif (end := ending(self._finish, has_calls=True)).fault:
            yield end  # The runtime would ask the model to go on.

    def _message(self, message: reports.AssistantMessageData) -> Iterator[Event]:
        if message.content and not self._spoke:
            yield Text(message.content)
        for call in message.tool_requests or ():
            arguments = self._arguments[call.tool_call_id] or json.dumps(call.arguments or {})
            self._calls.append(ToolCall(call.tool_call_id, call.name, arguments))
        if (message.chunk_index or 0) + 1 < (message.chunk_count or 1):
            return
        if self._calls:
            yield Step(self._calls)  # No memo: the runtime drops reasoning when it resumes.
            self._begin()
        else:
            self._answered = True

    def _failure(self, failure: reports.ModelCallFailureData) -> End | Working:
        status, error = failure.status_code, _parsed(failure.error_message or "")
        if self._streamed or status == 200:
            return End(Fault.CUT_STREAM)
        self._failures += 1
        self.refusal = refused(status, error) if status else End(Fault.UNREACHABLE)
        return self.refusal if self._failures > len(RETRY_SECONDS) else Working()


def _parsed(error: str) -> object:
    """The runtime passes on a provider's error as JSON."""
    with suppress(ValueError):
        return json.loads(error)
    return error
