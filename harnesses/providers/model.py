"""Asking one model for one step: again in another form if it objects, or after a passing fault."""

import asyncio
import hashlib
import random
from collections.abc import AsyncGenerator, Set
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from secrets import token_hex

from django.utils.translation import gettext_lazy as _

from harnesses.contract import (
    End,
    Event,
    Fault,
    Notice,
    Reasoning,
    Retract,
    Step,
    Task,
    Text,
    ToolCall,
    Usage,
    Working,
)
from harnesses.models import Api
from harnesses.providers import tidying
from harnesses.providers.connection import Connection
from harnesses.providers.failures import Failure
from harnesses.providers.quirks import BLIND, Guesses, Quirk, learn, recall, refused_extra
from harnesses.providers.wires import anthropic_messages, openai_chat, openai_responses
from harnesses.providers.wires.replies import Reply, Request
from nodes.patches import Json

RETRY_SECONDS = (0.5, 1.0)
# The faults that pass, each with the longest Retry-After to sit out. A longer wait for a limit is
# the engine's, which holds nothing and tells the user.
PASSING = {
    Fault.RATE_LIMIT: 5,
    Fault.UNAVAILABLE: 60,
    Fault.UNREACHABLE: 60,
    Fault.EMPTY_STREAM: 60,
    Fault.CUT_STREAM: 60,
    Fault.STREAM_ERROR: 60,
}
# What the user is told of a setting that was left out.
WITHOUT = {
    Fault.NO_TEMPERATURE: Notice(_("This model does not take your temperature, and used another.")),
    Fault.NO_MAX_TOKENS: Notice(_("This model does not take your token limit, and used its own.")),
    Fault.NO_EFFORT: Notice(_("This model does not take the picked effort, and used its own.")),
    Fault.NO_TOOLS: Notice(_("This model cannot use tools, so it answered without them.")),
}
NO_IMAGES = Notice(
    _("The model could not read the images in this chat, and answered without them.")
)


class Model:
    """A provider's model, for the length of one run."""

    def __init__(self, connection: Connection, name: str, traits: Json) -> None:
        self._connection, self._name, self._traits = connection, name, traits
        address = connection.address
        place = f"{address.api} {address.base_url} {name}"
        self._origin = hashlib.sha256(place.encode()).hexdigest()[:16]
        self._quirks: Set[Quirk] = frozenset()
        self._told: list[Notice] = []

    async def step(self, task: Task) -> AsyncGenerator[Event, None]:
        """Yield one step's events. Raises `Failure` unless the provider says that it finished."""
        yield Usage(self._name)
        self._quirks |= recall(self._origin, task.user_id)
        waits, guesses, refusal = iter(RETRY_SECONDS), Guesses(self._quirks), ""
        while True:
            request, spoke = self._request(task, guesses.quirks), False
            left_out = _left_out(task, request, guesses.quirks)
            if fault := next((each for each in task.insists if each in left_out), None):
                raise Failure(End(fault, refusal))
            if request.lacks:
                raise Failure(End(Fault.NO_EXTRA, f"{request.lacks[0]}."))
            reply = request.reply(self._name)
            try:
                async with aclosing(reply.read(self._connection, request)) as events:
                    async for event in events:
                        if not spoke and isinstance(event, Text | Reasoning | Working):
                            spoke = True
                            for notice in self._adopt(guesses.quirks, task, left_out):
                                yield notice
                        yield event
                break
            except Failure as failure:
                refusal = failure.end.detail
                if name := refused_extra(task.extras, failure):
                    raise Failure(End(Fault.NO_EXTRA, f"{name}. {refusal}")) from None
                if not guesses.explain(failure, partial(self._request, task)):
                    if (wait := _wait(failure.end, next(waits, None))) is None:
                        raise
                    await asyncio.sleep(wait)
            if spoke:
                yield Retract()
        if reply.calls:
            yield self._step(task, reply)

    def _request(self, task: Task, quirks: Set[Quirk]) -> Request:
        anthropic = self._connection.address.api == Api.ANTHROPIC
        if anthropic:
            quirks = {*quirks, Quirk.CALLS_NEED_TOOLS}
        task = replace(
            tidying.tidy(task, self._origin, quirks),
            effort=None if Quirk.NO_EFFORT in quirks else task.effort,
            temperature=None if Quirk.NO_TEMPERATURE in quirks else task.temperature,
            max_tokens=None if Quirk.NO_MAX_TOKENS in quirks else task.max_tokens,
        )
        if anthropic:
            return anthropic_messages.request(self._name, task, quirks, self._traits)
        if Quirk.RESPONSES_API in quirks and Quirk.NO_RESPONSES_API not in quirks:
            return openai_responses.request(self._name, task, quirks)
        return openai_chat.request(self._name, task, quirks)

    def _adopt(self, quirks: Set[Quirk], task: Task, left_out: list[Fault]) -> list[Notice]:
        """Keep the quirks that an answer has proved. Returns what the user has yet to be told."""
        doubtful = {Quirk.NO_TOOLS} if task.extras else set()  # Maybe only beside those.
        learn(self._origin, task.user_id, quirks - self._quirks - doubtful)
        self._quirks = quirks
        images = (t.images or any(result.images for _, result in t.calls) for t in task.history)
        due = [WITHOUT[setting] for setting in left_out]
        due += [NO_IMAGES] if quirks & BLIND and any(images) else []
        news = [notice for notice in due if notice not in self._told]
        self._told += news
        return news

    def _step(self, task: Task, reply: Reply) -> Step:
        names = {tidying.tool_name(tool.name): tool.name for tool in task.tools}
        calls: dict[str, ToolCall] = {}
        for call in reply.calls:
            call_id = call.id if call.id and call.id not in calls else token_hex(5)[:9]
            calls[call_id] = ToolCall(call_id, names.get(call.name, call.name), call.arguments)
        return Step([*calls.values()], tidying.memo(self._origin, reply.kept()))


def _left_out(task: Task, request: Request, quirks: Set[Quirk]) -> list[Fault]:
    """The settings that the task has and the request lacks."""
    lacks = {
        Fault.NO_TEMPERATURE: task.temperature not in (None, request.body.get("temperature")),
        Fault.NO_MAX_TOKENS: task.max_tokens and Quirk.NO_MAX_TOKENS in quirks,
        Fault.NO_EFFORT: task.effort and (Quirk.NO_EFFORT in quirks or request.lacks_effort),
        Fault.NO_TOOLS: task.tools and Quirk.NO_TOOLS in quirks,
    }
    return [fault for fault in lacks if lacks[fault]]


def _wait(end: End, backoff: float | None) -> float | None:
    """Seconds until another try, if there is to be one."""
    asked = end.retry_after or 0
    if backoff is None or end.fault not in PASSING or asked > PASSING[end.fault]:
        return None
    return max(asked, backoff * random.uniform(0.75, 1.25))  # Rounds that failed together part.
