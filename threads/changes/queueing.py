"""Putting a user's message into a thread's queue."""

import secrets

from django.conf import settings
from django.utils.text import Truncator
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from nodes import paths
from nodes.access import User
from nodes.errors import BadInput, Conflict, TooMany
from threads import enclosures, reading
from threads.changes.edits import Edit
from threads.inputs import Message
from threads.models import Cell, CellStatus

MAX_QUEUE = 200


def enqueue(edit: Edit, user: User, message: Message, *, posted: bool = False) -> None:
    typed = "" if posted else message.text  # An `@` that a model wrote picks and encloses nothing.
    enclosed = enclosures.attached(user, [message.context_path, *message.attachments])
    enclosed += enclosures.named_in(user, typed, edit.thread.path)
    edit.add(
        message.message_id or secrets.token_hex(8),
        role="user",
        status=CellStatus.QUEUED,
        language=language(),
        text=message.text,
        posted=posted,
        context_path=message.context_path or "",
        attachments=message.attachments,
        enclosures=enclosures.checked(enclosed),
        **message.picks | enclosures.picks_in(typed),
    )
    edit.set(composer=edit.thread.composer | message.picks, active_at=edit.now)
    edit.make_due()


def reworded(edit: Edit, user: User, old: Cell, text: str) -> dict[str, object]:
    """The fields of a message that is to say `text` instead. Its attachments stay as they were."""
    if text == old.text:
        return {}
    kept = [e for e in enclosures.stored(old) if e.path in (old.context_path, *old.attachments)]
    enclosed = enclosures.checked(kept + enclosures.named_in(user, text, edit.thread.path))
    return {"text": text, "enclosures": enclosed, **enclosures.picks_in(text)}


def title(text: str, attachments: list[str]) -> str:
    words = (text.strip() or " ".join(map(paths.last, attachments)))[:250].split()
    return Truncator(" ".join(words)).chars(60)


def sent_before(user: User, message_id: str | None) -> Cell | None:
    return next(iter(reading.sent_as(user.pk, message_id)), None) if message_id else None


def is_repeat(edit: Edit, user: User, message_id: str | None) -> bool:
    earlier = sent_before(user, message_id)
    if earlier and earlier.thread_id != edit.thread.pk:
        raise Conflict(_("This message id is used in another thread."))
    return earlier is not None


def refuse_blank(text: str, attachments: list[str]) -> None:
    if not (text.strip() or attachments):
        raise BadInput(_("The message’s text is empty."))


def refuse_full(edit: Edit) -> None:
    if edit.thread.cells.filter(status=CellStatus.QUEUED).count() >= MAX_QUEUE:
        raise TooMany(_("A thread can queue at most %(limit)d messages.") % {"limit": MAX_QUEUE})


def language() -> str:
    return get_language() or settings.LANGUAGE_CODE
