"""What a server has shown that it cannot take. A name or an address would tell too little."""

import math
import re
import time
from collections.abc import Callable, Iterable, Set
from enum import Enum, unique

from harnesses.contract import Fault
from harnesses.providers.failures import Failure

# llama.cpp answers 500 when a chat template objects, and OpenRouter 404 when no host fits.
_TELLING = {Fault.REJECTED, Fault.MODEL_MISSING, Fault.UNAVAILABLE, Fault.STREAM_ERROR}
_BUSY = ("HTTP 503", "HTTP 504", "HTTP 529")  # Whatever they say, the request was not at fault.


@unique
class Quirk(Enum):
    """Each value matches the refusal that shows it. Earlier ones are tried first."""

    RESPONSES_API = r"use /v1/responses|only supported in v1/responses"
    NO_RESPONSES_API = r"^HTTP 40[45]"
    NO_SUMMARIES = r"reasoning\.summary|reasoning summaries"
    NO_TOOLS = (
        r"not support (tool|function)|support tool use|enable-auto-tool-choice|requires --jinja"
        r"|\b(tools?|tool.(use|call(s|ing))|function.calling)\W* (is |are )?"
        r"(not (\w+ )?(supported|enabled)|unsupported)"
        r"|(unsupported|unrecognized|unknown) [\w ]+\W+tools\b(?![\[.]\w)"
        # Beside a format for the answer.
        r"|cannot be combined with tool|calling with a response mime type|grammar\b[\w ]+ tools"
    )
    CALLS_NEED_TOOLS = r"toolConfig field must be defined|without .?tools|must define .?tools"
    PLAIN_SCHEMAS = r"function_declarations.*parameters|JSON schema conversion failed"
    NO_IMAGES = (
        r"support (image|vision|multi.?modal)|not a multi.?modal|(image|vision)[\w ]* not supported"
        r"|image_url is only supported|unknown variant .image_url|content must be a string"
    )
    BAD_IMAGE = r"\bimage"
    NO_SYSTEM = r"system role not supported|developer instruction|not support 'system'"
    ALTERNATING = r"must alternate|role 'user' after role 'tool'|successive user or assistant"
    REASONING_IN_EVERY_TURN = (
        r"reasoning_content.*(passed back|missing)|missing .?reasoning_content"
    )
    SIGNED_CALLS = r"missing a .?thought_signature"
    STALE_MEMOS = r"signature|encrypted.content|reasoning_(content|details)|thinking.*be modified"
    NO_STREAM_OPTIONS = r"stream_options|include_usage"
    NO_CACHE_MARKS = r"cache_control"
    COMPLETION_TOKENS = r"max_completion_tokens"
    NO_TEMPERATURE = r"temperature"
    NO_EFFORT = r"effort|thinking|reasoning"
    NO_MAX_TOKENS = r"max_(\w+_)?tokens"


# One user's image or setting can cause these, so they hold for that run and for nobody else.
OF_ONE_RUN = {
    Quirk.NO_IMAGES,  # A refusal of one image's format reads much the same.
    Quirk.BAD_IMAGE,
    Quirk.PLAIN_SCHEMAS,
    Quirk.STALE_MEMOS,
    Quirk.NO_TEMPERATURE,
    Quirk.NO_EFFORT,
    Quirk.NO_MAX_TOKENS,
}
# These make answers worse, and may come of one user's key or tools, or of a fault that passes.
OF_ONE_USER = {Quirk.NO_TOOLS, Quirk.NO_RESPONSES_API, Quirk.NO_CACHE_MARKS}
USER_SECONDS = 600
BLIND = {Quirk.NO_IMAGES, Quirk.BAD_IMAGE}

# What the other APIs call a task's extras.
_ALSO_CALLED = {
    "stop": "stop_sequences",
    "response_format": r"(output_config|text)\.format|json_schema|structured outputs?",
}

# By a model's origin and the user, who is None for all: when each quirk is forgotten.
_learned: dict[tuple[str, int | None], dict[Quirk, float]] = {}


def learn(origin: str, user_id: int, quirks: Set[Quirk]) -> None:
    for quirk in quirks - OF_ONE_RUN:
        user, seconds = (user_id, USER_SECONDS) if quirk in OF_ONE_USER else (None, math.inf)
        _learned.setdefault((origin, user), {})[quirk] = time.monotonic() + seconds


def recall(origin: str, user_id: int) -> Set[Quirk]:
    known = _learned.get((origin, None), {}) | _learned.get((origin, user_id), {})
    return {quirk for quirk, until in known.items() if until > time.monotonic()}


def refused_extra(extras: Iterable[str], failure: Failure) -> str | None:
    """The one that a refusal names."""
    for name in extras if failure.end.fault in (Fault.REJECTED, Fault.MODEL_MISSING) else ():
        if re.search(rf"(?i)\b({name}|{_ALSO_CALLED.get(name, name)})\b", failure.said):
            return name
    return None


class Guesses:
    """The quirks assumed for one request, while its refusals come in."""

    def __init__(self, known: Set[Quirk]) -> None:
        self.quirks = self._before = known
        self._untried = [*Quirk]
        self._answered: str | None = None  # The refusal that the latest guess was to end.

    def explain(self, failure: Failure, request: Callable[[Set[Quirk]], object]) -> bool:
        """Assume one more quirk, if there is one that fits and would change the request."""
        if failure.end.fault not in _TELLING or failure.said.startswith(_BUSY):
            return False
        if failure.end.detail == self._answered:  # That guess was wrong, and must not be learned.
            self.quirks = self._before
        for quirk in self._untried:
            fits = re.search(quirk.value, failure.said, re.IGNORECASE)
            if fits and request(self.quirks | {quirk}) != request(self.quirks):
                self._untried.remove(quirk)
                self._before, self._answered = self.quirks, failure.end.detail
                self.quirks = self.quirks | {quirk}
                return True
        return False
