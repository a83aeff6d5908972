"""What a round may claim about itself. Pure: no database and no clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from threads.models import FINISHED, CallStatus


class Verdict(StrEnum):
    ANSWERED = "answered"
    TOOL_CALL_UNFINISHED = "tool_call_unfinished"
    NO_OUTPUT = "no_output"
    NO_FINAL_ANSWER = "no_final_answer"


class Called(Protocol):
    name: str
    status: str
    text_end: int


class Conclusion(NamedTuple):
    verdict: Verdict
    statuses: list[str]  # Of the calls, re-stamped.
    unfinished: list[str]  # The names of those that had not returned.


@dataclass(frozen=True)
class Ending:
    """How a run ended, as far as whoever ended it knows. Only `classify` can call it a success."""

    stopped: bool = False
    error: str = ""
    fault: str = ""  # The cause in a word, for programs and staff.
    verdict: Verdict | None = None  # Where the error amounts to one.
    retry_seconds: float | None = None  # Set if a limit refused it: wait at least this long.


def classify(text: str, calls: Sequence[Called]) -> Conclusion:
    unfinished = [call.name for call in calls if call.status not in FINISHED]
    # One that is running or waiting has not failed, so only a pending one is written off.
    statuses = [CallStatus.FAILED if c.status == CallStatus.PENDING else c.status for c in calls]
    if unfinished:
        verdict = Verdict.TOOL_CALL_UNFINISHED
    elif not calls:
        verdict = Verdict.ANSWERED if text.strip() else Verdict.NO_OUTPUT
    else:
        closing = text[max(call.text_end for call in calls) :]
        verdict = Verdict.ANSWERED if closing.strip() else Verdict.NO_FINAL_ANSWER
    return Conclusion(verdict, statuses, unfinished)


def diagnosis(conclusion: Conclusion) -> str:
    """Why the round did not answer, in the active language."""
    match conclusion.verdict:
        case Verdict.TOOL_CALL_UNFINISHED:
            count = len(conclusion.unfinished)
            return ngettext(
                "%(count)d tool call did not return: %(names)s.",
                "%(count)d tool calls did not return: %(names)s.",
                count,
            ) % {"count": count, "names": ", ".join(conclusion.unfinished)}
        case Verdict.NO_OUTPUT:
            return _("The model ended without writing anything.")
        case Verdict.NO_FINAL_ANSWER:
            return _("The model wrote no answer after its last tool call.")
    return ""
