"""What callers send, whichever way they come in."""

import re
from typing import Annotated

from django.utils.translation import gettext as _
from pydantic import AfterValidator, Field

from nodes.errors import BadInput
from nodes.inputs import Input, Label, Text

MAX_TEXT = 250_000  # Characters. Even at four bytes each they fit Daphne's 1 MiB socket message.
MAX_ID = 128


def _without_key(text: str) -> str:
    if re.match(r"(?is)\s*/login\s+(\S+\s*$|.*\S{20})", text[:3000]):
        raise BadInput(_("What follows /login is taken for a key, so nothing was stored."))
    return text


MessageText = Annotated[Text, Field(max_length=MAX_TEXT)]
Typed = Annotated[MessageText, AfterValidator(_without_key)]
MessageId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-][A-Za-z0-9_.:-]*$", max_length=MAX_ID)]
Path = Annotated[Text, Field(min_length=1, max_length=2000)]
Name = Annotated[Label, AfterValidator(lambda name: " ".join(name.split()))]
Attachments = Annotated[list[Path], Field(max_length=50)]


class Picks(Input):
    harness: Label | None = None
    agent: Label | None = None
    model: Label | None = None
    effort: Label | None = None

    @property
    def picks(self) -> dict[str, str]:
        return {name: value for name in PICKS if (value := getattr(self, name))}


PICKS = tuple(Picks.model_fields)


class Composer(Picks):
    """A draft, and the selection that outlasts it."""

    text: Typed = ""
    context_path: Path | None = None
    attachments: Attachments = []


class Message(Composer):
    message_id: MessageId | None = None


class FirstMessage(Message):
    namespace: Path | None = None
    name: Name | None = None


class ThreadUpdate(Input):
    name: Name | None = None
    pinned: bool | None = None
    unread: bool | None = None


class Resubmission(Picks):
    text: Typed | None = None


class DraftSubmission(Resubmission):
    message_id: MessageId | None = None
    # The draft's text as the sender last saw it. One that was written elsewhere since is kept.
    replaces: Text | None = None
    attachments: Attachments | None = None  # In place of the draft's.


class FailedSubmission(Input):
    message_id: MessageId
    text: Typed = ""
    error: Annotated[Text, Field(min_length=1, max_length=10_000)]


class Done(Input):
    done: bool


class Step(Input):
    branch: int


class Decision(Input):
    message_id: MessageId
    call_id: Text
    approved: bool


class Undo(Input):
    message_id: MessageId
    node: int
