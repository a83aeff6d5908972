"""A round as a chat completion, whole or in chunks."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from harnesses.contract import Fault
from nodes.access import User
from nodes.errors import Refusal
from nodes.live import runtime
from nodes.patches import Json
from threads import operations, waiting
from threads.changes.terms import HANDED_BACK
from threads.completions import errors
from threads.completions.history import call_id
from threads.completions.requests import Completion
from threads.completions.starting import has_acted
from threads.models import CallStatus, Cell, CellStatus
from threads.waiting import Progress

_FINISH_REASONS = {HANDED_BACK: "tool_calls", Fault.TOKEN_LIMIT: "length"}


class Reply:
    def __init__(self, user: User, request: Completion, message: Cell) -> None:
        self._user, self._request, self._message = user, request, message
        self._thread = message.thread

    async def whole(self) -> Json:
        async with aclosing(self._answers()) as answers:
            async for answer in answers:  # noqa: B007  The last one is the finished one.
                pass
        assert answer
        calls, content = self._calls(answer), self._content(answer)
        message: Json = {"role": "assistant", "content": content or (None if calls else "")}
        message |= {"tool_calls": calls} if calls else {}
        message |= {"reasoning_content": answer.reasoning} if answer.reasoning else {}
        choice = _choice(_finish_reason(answer), message=message | {"refusal": None})
        return self._object("chat.completion", [choice], usage=_usage(answer), **_notice(answer))

    async def chunks(self) -> AsyncGenerator[Json | None, None]:
        """None while there is nothing to send."""
        opening, text, reasoning = {"role": "assistant"}, "", ""
        async with aclosing(self._answers()) as answers:
            async for answer in answers:
                delta, content = {}, self._content(answer) if answer else text
                if not content.startswith(text):
                    raise errors.taken_back()
                if (
                    answer
                    and answer.reasoning != reasoning
                    and answer.reasoning.startswith(reasoning)
                ):
                    delta["reasoning_content"] = answer.reasoning[len(reasoning) :]
                    reasoning = answer.reasoning
                if content != text:
                    delta["content"], text = content[len(text) :], content
                yield self._chunk(opening | delta) if delta else None
                opening = {} if delta else opening
        assert answer
        if calls := [call | {"index": n} for n, call in enumerate(self._calls(answer))]:
            yield self._chunk({**opening, "tool_calls": calls})
            opening = {}
        yield self._chunk(opening, _finish_reason(answer)) | _notice(answer)
        if (options := self._request.stream_options) and options.include_usage:
            yield self._object("chat.completion.chunk", [], usage=_usage(answer))

    async def _answers(self) -> AsyncGenerator[Cell | None, None]:
        """The answer as it grows. However this ends, the round does not go on without a caller."""
        is_at_rest = False
        updates = waiting.updates(self._user, self._thread, self._message.message_id)
        try:
            async with aclosing(updates):
                async for now in updates:
                    is_at_rest = now.is_over and not (now.needs_approval or now.thread.retry_at)
                    if now.is_over and not _finish_reason(now.answer):
                        raise await _failure(now, self._request)
                    if now.is_over and now.answer:
                        errors.refuse_ignored(self._request, now.answer, self._content(now.answer))
                    yield now.answer
        finally:
            if not is_at_rest:
                with suppress(Refusal, *runtime.OUTAGE):
                    await runtime.write(operations.abandon_thread, self._user, self._thread.path)

    def _content(self, answer: Cell) -> str:
        """What the agent said before its calls would spoil the JSON after them."""
        return answer.closing if self._request.response_format else answer.text

    def _calls(self, answer: Cell) -> list[Json]:
        names = {tool.function.name for tool in self._request.tools}
        calls = [
            {
                "id": call_id(answer, call),
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments or "{}"},
            }
            for call in answer.calls
            if answer.fault == HANDED_BACK
            and call.status == CallStatus.CANCELLED
            and call.name in names
        ]
        return calls[:1] if self._request.calls_one else calls

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> Json:
        return self._object("chat.completion.chunk", [_choice(finish_reason, delta=delta)])

    def _object(self, kind: str, choices: list[Json], **more: object) -> Json:
        return {
            "id": f"chatcmpl-{self._message.message_id}",
            "object": kind,
            "created": int(self._message.started_at.timestamp()),
            "model": self._request.model,
            "choices": choices,
            **more,
        }


async def _failure(progress: Progress, request: Completion) -> errors.Unanswered:
    failure = errors.unanswered(progress, request)
    if failure.wait is not None and await runtime.read(has_acted, progress.thread.pk):
        failure.wait = None
    return failure


def _finish_reason(answer: Cell | None) -> str | None:
    if answer is None:
        return None
    return "stop" if answer.status == CellStatus.COMPLETED else _FINISH_REASONS.get(answer.fault)


def _choice(finish_reason: str | None, **said: Json) -> Json:
    return {"index": 0, **said, "logprobs": None, "finish_reason": finish_reason}


def _notice(answer: Cell) -> Json:
    return {"notice": answer.notice} if answer.notice and answer.fault != HANDED_BACK else {}


def _usage(answer: Cell) -> Json:
    prompt, completion = answer.input_tokens or 0, answer.output_tokens or 0
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
        "prompt_tokens_details": {"cached_tokens": answer.cache_read_tokens or 0},
    }
