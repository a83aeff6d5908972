"""The one way to change a thread. Pages, the API, agents, admin and tests all call these.

Each takes the acting user, commits before it returns, and raises a `Refusal` if it changed nothing.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import count

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import F, Q
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from nodes import access, patches
from nodes.access import Role, User
from nodes.errors import BadInput, Conflict, Forbidden, Refusal
from nodes.live.changes import hint, user_group
from nodes.live.subscriptions import check_now
from nodes.models import MeshNode
from nodes.patches import Json
from nodes.sql.subtrees import within
from threads import composers, reading
from threads.changes import branches, copies, placing, queueing, sources, terms, undoing
from threads.changes.edits import Edit, editing
from threads.engine import approvals, settling, wakeups, watchdog, watcher
from threads.inputs import (
    PICKS,
    Composer,
    Decision,
    DraftSubmission,
    FailedSubmission,
    FirstMessage,
    Message,
    Picks,
    Resubmission,
    ThreadUpdate,
)
from threads.models import RUNNING, Cell, CellStatus, Status, StoredTerms, Thread
from threads.summaries import summary_of

_SENT = ("text", "context_path", "attachments", "enclosures", *PICKS)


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
            _after_cut(edit)
    return thread


def submit_message(user: User, path: str, message: Message, *, posted: bool = False) -> Thread:
    """Queue a message, which an agent may have `posted`. It runs at once, or with the next round;
    a done thread reopens."""
    queueing.refuse_blank(message.text, message.attachments)
    with _edit(user, path) as edit:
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
    with _edit(user, path) as edit:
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
            _after_cut(edit)
        edit.set(composer=edit.thread.composer | again.picks, active_at=edit.now)
        edit.make_due()
    return edit.thread


def delete_from_message(user: User, path: str, message_id: str) -> None:
    """Delete a message, all after it and their earlier versions, for good."""
    with _edit(user, path, Role.VIEWER) as edit:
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
            _after_cut(edit)


def withdraw_message(user: User, path: str, message_id: str) -> None:
    """Take one message out of the queue. Those behind it stay."""
    with _edit(user, path, Role.VIEWER) as edit:
        cell, thread = reading.message(edit.thread, message_id), edit.thread
        if cell.position is not None:
            raise Conflict(_("This message has left the queue, so it cannot be withdrawn."))
        if _names_thread(thread, cell):
            edit.set(name=_("Untitled"), active_at=edit.now)
        edit.hide([message_id])
        cell.delete()
        settling.forget_deleted(edit)
        if thread.status == Status.STARTING:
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


def abandon_thread(user: User, path: str) -> None:
    """Nobody waits for its answer any more. Unlike after a Stop, it has ended on return."""
    with _edit(user, path, Role.VIEWER) as edit:
        settling.halt(edit)


def decide_call(user: User, path: str, decision: Decision) -> Thread:
    """Approve or deny a tool call that waits for that."""
    with _edit(user, path, Role.EDITOR if decision.approved else Role.VIEWER) as edit:
        cell = reading.message(edit.thread, decision.message_id)
        approvals.decide(edit, cell, decision.call_id, decision.approved)
    return edit.thread


@transaction.atomic
def undo_change(user: User, path: str, message_id: str, node_id: int) -> None:
    """Take back what an answer did to one node."""
    thread = reading.find(user, path)
    if thread.owner_id != user.pk:
        raise Forbidden(_("Only its owner can change a thread."))
    cell = reading.message(thread, message_id)
    undoing.undo(user, cell, reading.change(cell, node_id)["id"])
    # Only now, since whatever changes a tree locks that before the threads in it.
    for locked in Thread.objects.select_for_update().filter(pk=thread.pk):
        with editing(locked) as edit:
            edit.show_calls(reading.message(locked, message_id))


@transaction.atomic
def stop_for_staff(thread_id: int) -> None:
    """Staff run the site, and so can stop a thread that they cannot read."""
    for thread in Thread.objects.select_for_update().filter(pk=thread_id):
        with editing(thread) as edit:
            _stop(edit)


@transaction.atomic
def retry_for_staff(thread_id: int) -> bool:
    """End the wait for a limit, or run a failed round again as its owner would, if they could."""
    # Not a program's: it has had its error, and the round would lack its history.
    for thread in Thread.objects.select_for_update().filter(pk=thread_id, unlisted=False):
        if thread.retry_at:
            with editing(thread) as edit:
                edit.make_due()
            return True
        # A failed sub-thread has given its parent that outcome already.
        if thread.failed_at and thread.status == Status.IDLE and not thread.parent_id:
            asked = reading.current(thread.pk).filter(role="user").latest("position")
            with suppress(Refusal), translation.override(asked.language):  # It may name the path.
                resubmit_message(thread.owner, thread.path, asked.message_id, Resubmission())
                return True
    return False


def lift_budgets() -> None:
    """After a change to the daily limits. The watchdog would do the same a few seconds later."""
    watchdog.lift_budgets()


@transaction.atomic
def halt_threads_of(user: User) -> None:
    """End all of a user's rounds, whether they run, are due or wait. Parents come first."""
    busy = Q(status__in=RUNNING) | Q(retry_at__isnull=False)
    for thread in Thread.objects.select_for_update().filter(busy, asker=user.pk).order_by("pk"):
        thread.refresh_from_db()  # Its parent may just have stopped it.
        with editing(thread) as edit:
            settling.halt(edit)


def ready_to_leave(path: str, deleting: bool, **signal: object) -> None:
    """Lock the threads in a subtree that is moving. Their rounds go on, unless it is to the bin."""
    leaving = _locked_within(path)
    for owner_id in {thread.owner_id for thread in leaving if not deleting}:
        hint(user_group(owner_id), {"type": "relisted"})
    for thread in leaving:
        if deleting:
            thread.refresh_from_db()  # Its parent may just have stopped it.
            with editing(thread) as edit:
                settling.halt(edit)
            hint(user_group(thread.owner_id), {"type": "unlisted", "id": thread.pk})


def update_thread(user: User, path: str, update: ThreadUpdate) -> Thread:
    """Rename it, pin it, or mark it as read. Its path and its place in time stay."""
    if update.name == "":
        raise BadInput(_("A chat’s name cannot be empty."))
    with _edit(user, path, Role.EDITOR if update.name else Role.VIEWER) as edit:
        if (edit.thread.parent_id or edit.thread.unlisted) and (update.pinned or update.unread):
            raise Conflict(_("This thread is in no list, so it cannot be pinned or unread."))
        edit.set(**update.model_dump(exclude_none=True))
        if update.name:
            edit.set(named=True)
    return edit.thread


@transaction.atomic
def mark_all_read(user: User) -> None:
    """Not an edit for each, since there may be thousands. Their viewers take new snapshots."""
    unread = Thread.objects.filter(asker=user.pk, unread=True)
    locked = [*unread.select_for_update().order_by("pk").values_list("pk", flat=True)]
    MeshNode.objects.filter(pk__in=locked).update(version=F("version") + 1)
    Thread.objects.filter(pk__in=locked).update(unread=False)
    hint(user_group(user.pk), {"type": "relisted"})
    check_now()


def mark_thread_done(user: User, path: str, done: bool) -> Thread:
    with _edit(user, path) as edit:
        if edit.thread.status in RUNNING:
            raise Conflict(_("A round is running. Stop it, or wait for it to end."))
        if done:
            settling.give_up_waiting(edit)
            edit.drain(reading.queue(edit.thread.pk))  # What waited behind a limit is kept as sent.
            edit.set(status=Status.DONE, unread=False)
        elif edit.thread.status == Status.DONE:
            edit.set(status=Status.IDLE, active_at=edit.now)
    return edit.thread


def record_submission_failure(user: User, path: str, failure: FailedSubmission) -> Thread:
    """Keep a message that could not be sent, with the reason. No round runs."""
    with _edit(user, path) as edit:
        if not queueing.is_repeat(edit, user, failure.message_id):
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
    if thread.awaited_by:
        raise Conflict(_("Another thread is waiting for this one. Stop it first."))
    _delete(thread)


def expire_programs_threads() -> None:
    """They are in no list, so nobody else would. One that went on loses only its terms."""
    before = timezone.now() - timedelta(days=settings.MESH_COMPLETION_DAYS)
    old = StoredTerms.objects.filter(cell__started_at__lt=before)
    while batch := [*old.values_list("pk", "cell__thread")[:500]]:
        for pk, thread_id in batch:
            with transaction.atomic():
                for thread in Thread.objects.select_for_update().filter(pk=thread_id):
                    if thread.length <= 2 and thread.active_at < before:
                        _delete(thread)
                StoredTerms.objects.filter(pk=pk).delete()


def _delete(thread: Thread) -> None:
    for each in _locked_within(thread.path):
        wakeups.tell_round(each, "abandon")
    hint(user_group(thread.owner_id), {"type": "unlisted", "id": thread.pk})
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


def _locked_within(path: str) -> list[Thread]:
    return list(Thread.objects.select_for_update().filter(within(path)).order_by("pk"))


def _names_thread(thread: Thread, cell: Cell) -> bool:
    """Whether the thread's name is the message's first words, or a title made from them."""
    unplaced = cell.position is None and not thread.length
    is_first = cell.position == 0 or (unplaced and cell == reading.queue(thread.pk)[0])
    return is_first and not thread.named


def _stop(edit: Edit) -> None:
    thread = edit.thread
    if thread.status == Status.STARTING:
        watcher.stop_unclaimed(edit)
    elif thread.waiting:
        settling.interrupt(edit)
    elif thread.status == Status.EXECUTING:
        edit.set(requested_status=Status.CANCELLED)
        wakeups.tell_round(thread, "stop")
    elif thread.retry_at:
        settling.give_up_waiting(edit)
        edit.set(status=Status.CANCELLED)
        edit.run_queue()


def _after_cut(edit: Edit) -> None:
    """Make the thread's own state agree with the messages that are left."""
    thread = edit.thread
    last = reading.current(thread.pk).filter(role="assistant").order_by("position").last()
    edit.set(summary=summary_of(last.status, last.text, last.error) if last else "")
    edit.set(fault="", failed_at=None)
    if thread.status == Status.STARTING:
        edit.set(status=Status.IDLE, queued_at=None)
    edit.run_queue()


def _emptied(draft: Composer, sent: DraftSubmission) -> Composer:
    spent = sent.replaces in (None, draft.text) or (sent.text or "").startswith(draft.text)
    text = "" if spent else draft.text
    gone = draft.attachments if sent.attachments is None else sent.attachments
    kept = [path for path in draft.attachments if path not in gone]
    return draft.model_copy(update={"text": text, "attachments": kept, "context_path": None})
