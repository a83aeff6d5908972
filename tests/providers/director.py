"""Chooses the reply that a history is due, in whichever API it came.

The first "case=NAME" in the last user message picks the behaviour; without one the answer is
"echo: " plus that message. "case=tool name=NAME args=JSON" calls one tool, then answers
"result: " plus its result.
"""

import json
import re
import time
from collections.abc import Sequence

from tests.providers.scripted import (
    CASES,
    CLOSING,
    Frame,
    Json,
    Reply,
    call,
    delta,
    refusal,
    stream,
    tokens,
    words,
)

# The site says this to show a result's images, which OpenAI takes only from a user.
TOOL_IMAGES = "These are the images of the tool results above."
DIRECTIVE = re.compile(r"\bcase=(\w+)")
TOOL_DIRECTIVE = re.compile(r"case=tool[ \t]+name=(\S+)(?:[ \t]+args=(.*))?")


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part.get("type") == "text")


def prompt_of(messages: Sequence[Json]) -> tuple[str, list[str]]:
    """The last that the user said, and the tool results since."""
    results: list[str] = []
    for message in reversed(messages):
        if message["role"] == "user" and text_of(message) != TOOL_IMAGES:
            return text_of(message), results
        if message["role"] == "tool":
            results.insert(0, text_of(message))
    return "", results


def plain(*frames: Frame, finish: str = "stop", counted: bool) -> Reply:
    """A well-behaved stream."""
    usage: list[Frame] = [{"choices": [], "usage": tokens(10, len(frames))}] if counted else []
    return stream(*frames, finish=finish, after=usage)


def scripted_call(directive: str, results: Sequence[str], counted: bool) -> Reply:
    match = TOOL_DIRECTIVE.match(directive)
    if not match:
        return refusal(400, "bad_directive", "Expected: case=tool name=NAME args=JSON")
    if results:
        return plain(*words(f"result: {results[-1]}"), counted=counted)
    args = (match[2] or "{}").strip()
    halves = args[: len(args) // 2], args[len(args) // 2 :]
    rest = [delta(tool_calls=[{"index": 0, "function": {"arguments": h}}]) for h in halves]
    return plain(call("", match[1]), *rest, finish="tool_calls", counted=counted)


class Director:
    def __init__(self) -> None:
        # Cases that give one reply after another, and then the last one again and again.
        self.scripts: dict[str, list[Reply]] = {}
        self._retry_at: dict[str, float] = {}

    def choose(self, messages: Sequence[Json], counted: bool) -> Reply:
        """`messages` are in OpenAI's form. `counted` says whether the request asked for usage."""
        prompt, results = prompt_of(messages)
        match = DIRECTIVE.search(prompt)
        if not match:
            return plain(*words(f"echo: {prompt}"), counted=counted)
        if match[1] == "tool":
            return scripted_call(prompt[match.start() :], results, counted)
        if script := self.scripts.get(match[1]):
            return script.pop(0) if len(script) > 1 else script[0]
        case = CASES.get(match[1])
        if not case:
            return refusal(400, "bad_directive", f"Unknown case {match[1]!r}.")
        if results:
            return case.then or plain(*words(CLOSING.format(len(results))), counted=counted)
        wait = case.reply.headers.get("Retry-After")
        if wait and case.then and self._may_retry(messages, float(wait)):
            return case.then
        return case.reply

    def _may_retry(self, messages: Sequence[Json], wait: float) -> bool:
        """True once this same history was refused at least `wait` seconds ago."""
        key, now = json.dumps(messages), time.monotonic()
        if now < self._retry_at.setdefault(key, now + wait * 0.95):
            return False
        del self._retry_at[key]
        return True
