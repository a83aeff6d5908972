"""Making a thread."""

import secrets
from itertools import count

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from nodes.access import User
from threads import reading
from threads.changes import copies, placing, queueing, sources, terms
from threads.changes.edits import editing
from threads.inputs import (
    FirstMessage,
    Picks,
)
from threads.models import Cell, CellStatus, Thread
from threads.operations import steps


def start_thread(user: User, message: FirstMessage) -> Thread:
    """Make a thread whose first message is queued."""
    queueing.refuse_blank(message.text, message.attachments)
    title = queueing.title(message.text, message.attachments)
    for attempt in count():
        if earlier := queueing.sent_before(user, message.message_id):
            return earlier.thread
        try:
            with transaction.atomic():
                thread = placing.new_thread(user, message.namespace, title, message.name, attempt)
                with editing(thread) as edit:
                    queueing.enqueue(edit, user, message)
            break
        except IntegrityError:
            if attempt > 5:  # Not the path, then, and not a retry that overtook this one.
                raise
    return thread


@transaction.atomic
def start_for_program(user: User, text: str, picks: Picks, given: terms.Terms, digest: str) -> Cell:
    """Make an unlisted thread whose one round runs on `given`. `text` is only for show."""
    title = queueing.title(text, []) or _("Untitled")
    thread = placing.new_thread(user, None, title, title, attempt=6)
    with editing(thread) as edit:
        edit.set(unlisted=True, owner_only=True, composer=picks.picks)
        fields = {"text": text, "language": queueing.language(), **picks.picks}
        cell = edit.add(secrets.token_hex(8), role="user", status=CellStatus.QUEUED, **fields)
        edit.make_due()
        cell.thread = thread
        terms.store(cell, given, digest)
        sources.add(thread, given.sources)
    return cell


def copy_thread(user: User, path: str) -> Thread:
    """Give a reader a thread of their own that goes on from this one."""
    with transaction.atomic():
        source = reading.find(user, path)
        # With a long suffix, since a taken path is not tried again.
        thread = placing.new_thread(user, None, source.name, source.name, attempt=4)
        with editing(thread) as edit:
            copies.copy_messages(edit, user, source)
            edit.set(active_at=edit.now)
            steps.after_cut(edit)
    return thread
