"""The one way to change a thread. Pages, the API, agents, admin and tests all call these.

Each takes the acting user, commits before it returns, and raises a `Refusal` if it changed nothing.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from django.conf import settings
from django.db import IntegrityError, transaction
from django.utils.text import Truncator
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from nodes import access, patches
from nodes import operations as nodes
from nodes.access import Role, User
from nodes.errors import BadInput, Conflict, TooLarge, TooMany
from nodes.live.changes import hint, user_group
from nodes.patches import Json
from nodes.sql.subtrees import within
from threads import composers, reading
from threads.changes import branches, copies, placing
from threads.changes.edits import Edit, editing
from threads.engine import settling, wakeups, watcher
from threads.inputs import (
    PICKS,
    Composer,
    DraftSubmission,
    FailedSubmission,
    FirstMessage,
    Message,
    Resubmission,
)
from threads.models import RUNNING, Cell, CellStatus, Status, Thread
from threads.summaries import summary_of

MAX_QUEUE = 200
MAX_ENCLOSED = 5_000_000  # Characters in all the attachments of one message.


def start_thread(user: User, message: FirstMessage) -> Thread:
    """Make a thread whose first message is queued."""
    _refuse_blank(message.text, message.attachments)
    title = _title(message.text, message.attachments)
    for attempt in count():
        if earlier := _sent_before(user, message.message_id):
            return earlier.thread
        try:
            with transaction.atomic():
                thread = placing.new_thread(user, message.namespace, title, message.name, attempt)
                with editing(thread) as edit:
                    _enqueue(edit, user, message)
            break
        except IntegrityError:
            if attempt > 5:  # Not the path, then, and not a retry that overtook this one.
                raise
    return thread


def copy_thread(user: User, path: str) -> Thread:
    """Give a reader a thread of their own that goes on from this one."""
    with transaction.atomic():
        source = reading.find(user, path)
        # With a long suffix, since a taken path is not tried again.
        thread = placing.new_thread(user, None, source.name, source.name, attempt=4)
        with editing(thread) as edit:
            copies.copy_messages(edit, user, source)
            edit.set(active_at=edit.now)
            _after_cut(edit)
    return thread


def submit_message(user: User, path: str, message: Message) -> Thread:
    """Queue a message. It runs at once, or with the next round; a done thread reopens."""
    _refuse_blank(message.text, message.attachments)
    with _edit(user, path) as edit:
        if not _is_repeat(edit, user, message.message_id):
            _refuse_full_queue(edit)
            _enqueue(edit, user, message)
    return edit.thread


def submit_composer(user: User, path: str, submission: DraftSubmission) -> Thread:
    """Send the draft, or `text` in its place, and empty it. A new chat's draft starts a thread."""
    given = submission.model_dump(exclude_none=True, exclude={"replaces"})
    if not (submission.text or "").strip():
        given.pop("text", None)
    if composers.is_composer(user, path):
        with transaction.atomic():
            node = composers.node(user, path, to_change=True)
            if earlier := _sent_before(user, submission.message_id):
                return earlier.thread
            draft = composers.read(user, node)
            given["namespace"] = composers.subject(user, path)
            thread = start_thread(user, FirstMessage.parse(draft.model_dump() | given))
            composers.store(node, _emptied(Composer.parse(node.content), submission))
        return thread
    with _edit(user, path) as edit:
        if not _is_repeat(edit, user, submission.message_id):
            draft = Composer.parse(edit.thread.composer)
            message = Message.parse(draft.model_dump() | given)
            _refuse_blank(message.text, message.attachments)
            _refuse_full_queue(edit)
            edit.set(composer=_emptied(draft, submission).model_dump(exclude_defaults=True))
            _enqueue(edit, user, message)
    return edit.thread


@transaction.atomic
def update_composer(user: User, path: str, patch: Json) -> Composer:
    """Merge `patch` into a composer. A pick also becomes the user's default."""
    if composers.is_composer(user, path):
        node = composers.node(user, path, to_change=True)
        composers.store(node, Composer.parse(patches.apply(node.content, patch)))
        composer = composers.read(user, node)
    else:
        with _edit(user, path) as edit:
            composer = Composer.parse(patches.apply(edit.thread.composer, patch))
            edit.set(composer=composer.model_dump(exclude_defaults=True))
    picks = {name: patch[name] for name in PICKS if name in patch}
    if picks and path != composers.path_for(user):
        update_composer(user, composers.path_for(user), picks)
    return composer


def resubmit_message(user: User, path: str, message_id: str, again: Resubmission) -> Thread:
    """Run a user's message again, changed or not. What is cut off stays as an earlier branch."""
    with _edit(user, path) as edit:
        old = reading.message(edit.thread, message_id)
        if old.role != "user":
            raise BadInput(_("Only a user’s message can be resubmitted."))
        text = old.text if again.text is None else again.text
        _refuse_blank(text, old.attachments)
        picks = {name: getattr(again, name) or "" for name in again.model_fields_set & {*PICKS}}
        fields = {"text": text, "language": _language(), **picks}
        if not old.position and edit.thread.name == _title(old.text, old.attachments):
            edit.set(name=_title(text, old.attachments))
        if old.position is None:  # Still queued, so there is nothing to cut.
            edit.change(old, **fields)
        else:
            settling.interrupt(edit)
            branches.set_aside(edit, old.position)
            branches.free_id(old)
            kept = {
                n: getattr(old, n) for n in ("context_path", "attachments", "enclosures", *PICKS)
            }
            place = {"role": "user", "status": CellStatus.QUEUED, "position": edit.take_position()}
            edit.add(message_id, **kept | fields | place)
            _after_cut(edit)
        edit.set(composer=edit.thread.composer | again.picks, active_at=edit.now)
        edit.make_due()
    return edit.thread


def delete_from_message(user: User, path: str, message_id: str) -> None:
    """Delete a message, all after it and their earlier versions, for good."""
    with _edit(user, path, Role.VIEWER) as edit:
        cell, thread = reading.message(edit.thread, message_id), edit.thread
        if cell.position is None:
            doomed = thread.cells.filter(position=None, pk__gte=cell.pk)
        else:
            settling.interrupt(edit)
            thread.branches.filter(after__branch=None, position__gte=cell.position).delete()
            doomed = reading.current(thread.pk).filter(position__gte=cell.position)
            edit.set(length=cell.position)
        if not thread.length and thread.name == _title(cell.text, cell.attachments):
            edit.set(name=_("Untitled"), active_at=edit.now)
        edit.hide(doomed.values_list("message_id", flat=True))
        doomed.delete()
        settling.forget_deleted(edit)
        branches.relist(edit)
        if cell.position is not None or thread.status == Status.STARTING:
            _after_cut(edit)


def return_to_branch(user: User, path: str, branch_id: int) -> Thread:
    """Make an earlier branch current. What it replaces becomes a branch in turn."""
    with _edit(user, path) as edit:
        branch = reading.branch(edit.thread, branch_id)
        settling.interrupt(edit)
        branches.bring_back(edit, branch)
        _after_cut(edit)
    return edit.thread


def stop_thread(user: User, path: str) -> Thread:
    """Ask the running round to stop, or end the wait for a limit to lift."""
    with _edit(user, path, Role.VIEWER) as edit:
        _stop(edit)
    return edit.thread


@transaction.atomic
def stop_for_staff(thread_id: int) -> None:
    """Staff run the site, and so can stop a thread that they cannot read."""
    for thread in Thread.objects.select_for_update().filter(pk=thread_id):
        with editing(thread) as edit:
            _stop(edit)


def ready_to_leave(path: str, deleting: bool, **signal: object) -> None:
    """Lock the threads in a subtree that is moving. Their rounds go on, unless it is to the bin."""
    for thread in Thread.objects.select_for_update().filter(within(path)).order_by("pk"):
        if deleting:
            with editing(thread) as edit:
                settling.interrupt(edit)
                edit.drain(reading.queue(thread.pk))
                _after_cut(edit)
            hint(user_group(thread.owner_id), {"type": "unlisted", "id": thread.pk})


def mark_thread_done(user: User, path: str, done: bool) -> Thread:
    with _edit(user, path) as edit:
        if edit.thread.status in RUNNING:
            raise Conflict(_("A round is running. Stop it, or wait for it to end."))
        if done:
            settling.give_up_waiting(edit)
            edit.drain(reading.queue(edit.thread.pk))  # What waited behind a limit is kept as sent.
            edit.set(status=Status.DONE)
        elif edit.thread.status == Status.DONE:
            edit.set(status=Status.IDLE, active_at=edit.now)
    return edit.thread


def record_submission_failure(user: User, path: str, failure: FailedSubmission) -> Thread:
    """Keep a message that could not be sent, with the reason. No round runs."""
    with _edit(user, path) as edit:
        if not _is_repeat(edit, user, failure.message_id):
            for message_id, fields in (
                (failure.message_id, {"role": "user", "text": failure.text}),
                (secrets.token_hex(8), {"role": "assistant", "error": failure.error}),
            ):
                status = CellStatus.ERROR if "error" in fields else CellStatus.COMPLETED
                position = edit.take_position()
                edit.add(message_id, status=status, position=position, **fields)
    return edit.thread


@transaction.atomic
def delete_thread(user: User, path: str) -> None:
    thread = reading.find(user, path, to_change=True)
    wakeups.tell_round(thread, "abandon")
    hint(user_group(user.pk), {"type": "unlisted", "id": thread.pk})
    thread.delete()


@contextmanager
def _edit(user: User, path: str, needed: Role = Role.EDITOR) -> Iterator[Edit]:
    """An owner who may now only read where the thread lies can still take things back."""
    try:
        with transaction.atomic(), editing(reading.find(user, path, to_change=True)) as edit:
            access.require(user, edit.thread.path, needed)
            yield edit
    except IntegrityError as error:
        if "one_message_per_id" not in str(error):  # Sent to two threads at the same moment.
            raise
        raise Conflict(_("This message id is used in another thread.")) from None


def _stop(edit: Edit) -> None:
    thread = edit.thread
    if thread.status == Status.STARTING:
        watcher.stop_unclaimed(edit)
    elif thread.status == Status.EXECUTING:
        edit.set(requested_status=Status.CANCELLED)
        wakeups.tell_round(thread, "stop")
    elif thread.retry_at:
        settling.give_up_waiting(edit)
        edit.set(status=Status.CANCELLED)
        edit.run_queue()


def _enqueue(edit: Edit, user: User, message: Message) -> None:
    edit.add(
        message.message_id or secrets.token_hex(8),
        role="user",
        status=CellStatus.QUEUED,
        language=_language(),
        text=message.text,
        context_path=message.context_path or "",
        attachments=message.attachments,
        enclosures=_enclosures(user, message),
        **message.picks,
    )
    edit.set(composer=edit.thread.composer | message.picks, active_at=edit.now)
    edit.make_due()


def _enclosures(user: User, message: Message) -> list[list[str]]:
    """The text of the context and attachments as they are now, so that history never shifts."""
    wanted = dict.fromkeys(filter(None, [message.context_path, *message.attachments]))
    found = [[p, nodes.as_text(access.find(access.node_at, user, p))] for p in wanted]
    if sum(len(text) for _path, text in found) > MAX_ENCLOSED:
        raise TooLarge(
            _("Attachments can hold at most %(limit)d characters.") % {"limit": MAX_ENCLOSED}
        )
    return found


def _after_cut(edit: Edit) -> None:
    """Make the thread's own state agree with the messages that are left."""
    thread = edit.thread
    last = reading.current(thread.pk).filter(role="assistant").order_by("position").last()
    edit.set(summary=summary_of(last.status, last.text, last.error) if last else "")
    if thread.status == Status.STARTING:
        edit.set(status=Status.IDLE, queued_at=None)
    edit.run_queue()


def _title(text: str, attachments: list[str]) -> str:
    words = (text.strip() or " ".join(attachments))[:250].split()
    return Truncator(" ".join(words)).chars(60)


def _sent_before(user: User, message_id: str | None) -> Cell | None:
    return next(iter(reading.sent_as(user.pk, message_id)), None) if message_id else None


def _is_repeat(edit: Edit, user: User, message_id: str | None) -> bool:
    earlier = _sent_before(user, message_id)
    if earlier and earlier.thread_id != edit.thread.pk:
        raise Conflict(_("This message id is used in another thread."))
    return earlier is not None


def _refuse_blank(text: str, attachments: list[str]) -> None:
    if not (text.strip() or attachments):
        raise BadInput(_("The message’s text is empty."))


def _refuse_full_queue(edit: Edit) -> None:
    if edit.thread.cells.filter(status=CellStatus.QUEUED).count() >= MAX_QUEUE:
        raise TooMany(_("A thread can queue at most %(limit)d messages.") % {"limit": MAX_QUEUE})


def _emptied(draft: Composer, sent: DraftSubmission) -> Composer:
    spent = sent.replaces in (None, draft.text) or (sent.text or "").startswith(draft.text)
    text = "" if spent else draft.text
    return draft.model_copy(update={"text": text, "attachments": [], "context_path": None})


def _language() -> str:
    return get_language() or settings.LANGUAGE_CODE
