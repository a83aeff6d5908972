"""Sending, changing and taking back messages."""

import secrets

from django.db import transaction
from django.utils.translation import gettext as _

from nodes import patches
from nodes.access import Role, User
from nodes.errors import BadInput, Conflict
from nodes.patches import Json
from threads import composers, reading
from threads.changes import branches, queueing
from threads.engine import settling
from threads.inputs import (
    PICKS,
    Composer,
    DraftSubmission,
    FailedSubmission,
    FirstMessage,
    Message,
    Resubmission,
)
from threads.models import Cell, CellStatus, Status, Thread
from threads.operations import steps
from threads.operations.starting import start_thread

_SENT = ("text", "context_path", "attachments", "enclosures", *PICKS)


def submit_message(user: User, path: str, message: Message, *, posted: bool = False) -> Thread:
    """Queue a message, which an agent may have `posted`. It runs at once, or with the next round;
    a done thread reopens."""
    queueing.refuse_blank(message.text, message.attachments)
    with steps.edit_own(user, path) as edit:
        if not queueing.is_repeat(edit, user, message.message_id):
            queueing.refuse_full(edit)
            queueing.enqueue(edit, user, message, posted=posted)
    return edit.thread


def submit_composer(user: User, path: str, submission: DraftSubmission) -> Thread:
    """Send the draft, or `text` in its place, and empty it. A new chat's draft starts a thread."""
    given = submission.model_dump(exclude_none=True, exclude={"replaces"})
    if not ((submission.text or "").strip() or submission.attachments):
        given.pop("text", None)
    if composers.is_composer(user, path):
        with transaction.atomic():
            node = composers.node(user, path, to_change=True)
            if earlier := queueing.sent_before(user, submission.message_id):
                return earlier.thread
            draft = composers.read(user, node)
            given["namespace"] = composers.subject(user, path)
            thread = start_thread(user, FirstMessage.parse(draft.model_dump() | given))
            composers.store(node, _emptied(Composer.parse(node.content), submission))
        return thread
    with steps.edit_own(user, path) as edit:
        if not queueing.is_repeat(edit, user, submission.message_id):
            draft = Composer.parse(edit.thread.composer)
            message = Message.parse(draft.model_dump() | given)
            queueing.refuse_blank(message.text, message.attachments)
            queueing.refuse_full(edit)
            edit.set(composer=_emptied(draft, submission).model_dump(exclude_defaults=True))
            queueing.enqueue(edit, user, message)
    return edit.thread


@transaction.atomic
def update_composer(user: User, path: str, patch: Json) -> Composer:
    """Merge `patch` into a composer. A pick also becomes the user's default."""
    if composers.is_composer(user, path):
        node = composers.node(user, path, to_change=True)
        composers.store(node, Composer.parse(patches.apply(node.content, patch)))
        composer = composers.read(user, node)
    else:
        with steps.edit_own(user, path) as edit:
            composer = Composer.parse(patches.apply(edit.thread.composer, patch))
            edit.set(composer=composer.model_dump(exclude_defaults=True))
    picks = {name: patch[name] for name in PICKS if name in patch}
    if picks and path != composers.path_for(user):
        update_composer(user, composers.path_for(user), picks)
    return composer


def resubmit_message(user: User, path: str, message_id: str, again: Resubmission) -> Thread:
    """Run a user's message again, changed or not. What is cut off stays as an earlier branch."""
    with steps.edit_own(user, path) as edit:
        old = reading.message(edit.thread, message_id)
        if old.role != "user":
            raise BadInput(_("Only a user’s message can be resubmitted."))
        text = old.text if again.text is None else again.text
        queueing.refuse_blank(text, old.attachments)
        picks = {name: getattr(again, name) or "" for name in again.model_fields_set & {*PICKS}}
        fields = {"language": queueing.language(), **picks} | queueing.reworded(
            edit, user, old, text
        )
        if _names_thread(edit.thread, old) and text != old.text:
            edit.set(name=queueing.title(text, old.attachments))
        if old.position is None:  # Still queued, so there is nothing to cut.
            edit.change(old, **fields)
        else:
            settling.interrupt(edit)
            branches.set_aside(edit, old.position)
            branches.free_id(old)
            kept = {name: getattr(old, name) for name in _SENT}
            place = {"role": "user", "status": CellStatus.QUEUED, "position": edit.take_position()}
            edit.add(message_id, **kept | fields | place)
            branches.relist(edit)
            steps.after_cut(edit)
        edit.set(composer=edit.thread.composer | again.picks, active_at=edit.now)
        edit.make_due()
    return edit.thread


def delete_from_message(user: User, path: str, message_id: str) -> None:
    """Delete a message, all after it and their earlier versions, for good."""
    with steps.edit_own(user, path, Role.VIEWER) as edit:
        cell, thread = reading.message(edit.thread, message_id), edit.thread
        if _names_thread(thread, cell):
            edit.set(name=_("Untitled"), active_at=edit.now)
        if cell.position is None:
            doomed = thread.cells.filter(position=None, pk__gte=cell.pk)
        else:
            settling.interrupt(edit)
            thread.branches.filter(after__branch=None, position__gte=cell.position).delete()
            doomed = reading.current(thread.pk).filter(position__gte=cell.position)
            edit.set(length=cell.position)
        edit.hide(doomed.values_list("message_id", flat=True))
        doomed.delete()
        settling.forget_deleted(edit)
        branches.relist(edit)
        if cell.position is not None or thread.status == Status.STARTING:
            steps.after_cut(edit)


def withdraw_message(user: User, path: str, message_id: str) -> None:
    """Take one message out of the queue. Those behind it stay."""
    with steps.edit_own(user, path, Role.VIEWER) as edit:
        cell, thread = reading.message(edit.thread, message_id), edit.thread
        if cell.position is not None:
            raise Conflict(_("This message has left the queue, so it cannot be withdrawn."))
        if _names_thread(thread, cell):
            edit.set(name=_("Untitled"), active_at=edit.now)
        edit.hide([message_id])
        cell.delete()
        settling.forget_deleted(edit)
        if thread.status == Status.STARTING:
            steps.after_cut(edit)


def return_to_branch(user: User, path: str, branch_id: int) -> Thread:
    """Make an earlier branch current. What it replaces becomes a branch in turn."""
    with steps.edit_own(user, path) as edit:
        branch = reading.branch(edit.thread, branch_id)
        settling.interrupt(edit)
        branches.bring_back(edit, branch)
        steps.after_cut(edit)
    return edit.thread


def record_submission_failure(user: User, path: str, failure: FailedSubmission) -> Thread:
    """Keep a message that could not be sent, with the reason. No round runs."""
    with steps.edit_own(user, path) as edit:
        if not queueing.is_repeat(edit, user, failure.message_id):
            for message_id, fields in (
                (failure.message_id, {"role": "user", "text": failure.text}),
                (secrets.token_hex(8), {"role": "assistant", "error": failure.error}),
            ):
                status = CellStatus.ERROR if "error" in fields else CellStatus.COMPLETED
                position = edit.take_position()
                edit.add(message_id, status=status, position=position, **fields)
    return edit.thread


def _names_thread(thread: Thread, cell: Cell) -> bool:
    """Whether the thread's name is the message's first words, or a title made from them."""
    unplaced = cell.position is None and not thread.length
    is_first = cell.position == 0 or (unplaced and cell == reading.queue(thread.pk)[0])
    return is_first and not thread.named


def _emptied(draft: Composer, sent: DraftSubmission) -> Composer:
    spent = sent.replaces in (None, draft.text) or (sent.text or "").startswith(draft.text)
    text = "" if spent else draft.text
    gone = draft.attachments if sent.attachments is None else sent.attachments
    kept = [path for path in draft.attachments if path not in gone]
    return draft.model_copy(update={"text": text, "attachments": kept, "context_path": None})
