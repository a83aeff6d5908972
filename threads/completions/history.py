"""A request's messages as the terms of a round."""

import base64
import re
from collections.abc import Iterator
from itertools import takewhile

from django.utils.translation import gettext as _

from harnesses.contract import Image, Tool, ToolCall, ToolResult, Turn
from nodes.access import User
from nodes.errors import Refusal
from nodes.files import extraction
from threads import reading
from threads.changes import sources, terms
from threads.completions.parts import Message
from threads.completions.requests import BadParameter, Completion, Unsupported
from threads.models import Call, CallStatus, Cell

MAX_IMAGES = 20
NOT_RUN = ToolResult(False, "Error: this call was not run. Make it again if you still need it.")
_OWN_ID = re.compile(r"call_([0-9a-f]{16})_\d+")


def call_id(answer: Cell, call: Call) -> str:
    """It names the answer, so that a request which sends it back goes on from that."""
    return f"call_{answer.message_id}_{answer.calls.index(call)}"


def terms_of(user: User, request: Completion) -> terms.Terms:
    messages = request.messages
    if sum(part.type == "image_url" for each in messages for part in each.content) > MAX_IMAGES:
        sentence = _("A request can hold at most %(limit)d images.")
        raise BadParameter("messages", sentence % {"limit": MAX_IMAGES})
    read: set[int] = set()
    history = [*_turns(user, messages, read)]
    if not (history and (history[-1].role == "user" or history[-1].calls)):
        sentence = _("The messages must end with a user’s message or with tool results.")
        raise BadParameter("messages", sentence)
    return terms.Terms(
        history,
        "\n\n".join(each.text for each in messages if each.role in ("system", "developer")),
        [Tool(f.name, f.description, f.parameters, f.strict) for f in request.offered],
        request.temperature,
        request.max_completion_tokens or request.max_tokens,
        sorted(read),
        request.extras,
    )


def _turns(user: User, messages: list[Message], read: set[int]) -> Iterator[Turn]:
    results: dict[str, ToolResult] = {}
    seen: set[str] = set()
    for number, message in enumerate(messages):
        shows = any(part.type == "image_url" for part in message.content)
        if shows and message.role not in ("user", "tool"):
            raise Unsupported(f"messages.{number}.content")
        if message.role == "user":
            results = {}
            yield Turn("user", message.text, images=_images(message, number))
        elif message.role == "assistant":
            results = _results(messages, number)
            if answer := _handed_back(user, message, seen):
                read |= sources.of(answer.thread)
                yield from terms.resumed(answer, _by_own_ids(answer, results))
            else:
                made = (
                    ToolCall(c.id, c.function.name, c.function.arguments)
                    for c in message.tool_calls
                )
                yield Turn("assistant", message.text, [(call, results[call.id]) for call in made])
        elif message.role == "tool" and message.tool_call_id not in results:
            sentence = _("A tool result must follow the message that made its call.")
            raise BadParameter(f"messages.{number}.tool_call_id", sentence)


def _results(messages: list[Message], number: int) -> dict[str, ToolResult]:
    """Those of the calls that message `number` made."""
    wanted = {call.id for call in messages[number].tool_calls}
    following = takewhile(lambda n: messages[n].role == "tool", range(number + 1, len(messages)))
    results = {
        messages[n].tool_call_id: ToolResult(True, messages[n].text, _images(messages[n], n))
        for n in following
        if messages[n].tool_call_id in wanted
    }
    if wanted - results.keys():
        sentence = _("Each tool call must be followed by its result.")
        raise BadParameter(f"messages.{number}.tool_calls", sentence)
    return results


def _handed_back(user: User, message: Message, seen: set[str]) -> Cell | None:
    """Each answer only once, or a short request could stand for gigabytes."""
    named = message.tool_calls and _OWN_ID.fullmatch(message.tool_calls[0].id)
    if not named or named[1] in seen:
        return None
    seen.add(named[1])
    for answer in reading.whole(reading.sent_as(user.pk, named[1])):
        own = {call_id(answer, call) for call in answer.calls}
        if answer.fault == terms.HANDED_BACK and all(c.id in own for c in message.tool_calls):
            return answer
    return None


def _by_own_ids(answer: Cell, results: dict[str, ToolResult]) -> dict[str, ToolResult]:
    open_calls = (call for call in answer.calls if call.status == CallStatus.CANCELLED)
    return {call.call_id: results.get(call_id(answer, call), NOT_RUN) for call in open_calls}


def _images(message: Message, number: int) -> list[Image]:
    return [
        _image(
            part.image_url.url if part.image_url else "", f"messages.{number}.content.{n}.image_url"
        )
        for n, part in enumerate(message.content)
        if part.type == "image_url"
    ]


def _image(url: str, param: str) -> Image:
    """Read as an upload is, into a form and size that every provider takes."""
    kind, _comma, data = url.partition(";base64,")
    try:
        read = kind.startswith("data:") and extraction.read(base64.b64decode(data), "image.png", "")
    except (ValueError, Refusal):
        read = False
    if not (read and read.picture):
        sentence = _("“%(name)s” must be a readable image in a base64 data: URL.")
        raise BadParameter(param, sentence % {"name": param})
    return Image(read.picture_type, read.picture)
