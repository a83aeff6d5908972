"""What the page can ask for over its socket. Each command is one of the operations."""

from collections.abc import Callable

from django.db import transaction
from django.utils.translation import gettext as _

from nodes.access import User
from nodes.errors import BadInput, Conflict
from nodes.patches import Json
from threads import enclosures, operations, reading
from threads.inputs import (
    PICKS,
    Decision,
    Done,
    DraftSubmission,
    FailedSubmission,
    Resubmission,
    Step,
    ThreadUpdate,
    Undo,
)
from threads.models import RUNNING


def _send(user: User, path: str, fields: Json) -> object:
    return operations.submit_composer(user, path, DraftSubmission.parse(fields))


def _resubmit(user: User, path: str, fields: Json) -> object:
    """With what is picked now, which may be the default, unless the message names its own."""
    thread = reading.find(user, path)
    question = reading.message(thread, _message_id(fields))
    named = enclosures.picks_in(str(fields.get("text", question.text)))
    picks = {name: thread.composer.get(name) for name in PICKS if name not in named}
    again = Resubmission.parse(picks | fields)
    return operations.resubmit_message(user, path, question.message_id, again)


def _retry(user: User, path: str, fields: Json) -> object:
    """Resubmit the question that an answer follows."""
    thread = reading.find(user, path)
    answer = reading.message(thread, _message_id(fields))
    ahead = reading.current(thread.pk).filter(role="user", position__lt=answer.position or 0)
    question = ahead.order_by("position").last() or answer
    return _resubmit(user, path, fields | {"message_id": question.message_id})


def _step(user: User, path: str, fields: Json) -> object:
    """Looking at another version must not end an answer, as returning to it would."""
    branch = Step.parse(fields).branch
    with transaction.atomic():
        if reading.find(user, path, to_change=True).status in RUNNING:
            raise Conflict(_("A round is running. Stop it, or wait for it to end."))
        return operations.return_to_branch(user, path, branch)


def _withdraw(user: User, path: str, fields: Json) -> None:
    operations.withdraw_message(user, path, _message_id(fields))


def _delete(user: User, path: str, fields: Json) -> None:
    operations.delete_from_message(user, path, _message_id(fields))


def _stop(user: User, path: str, fields: Json) -> object:
    return operations.stop_thread(user, path)


def _decide(user: User, path: str, fields: Json) -> None:
    operations.decide_call(user, path, Decision.parse(fields))


def _undo(user: User, path: str, fields: Json) -> None:
    undo = Undo.parse(fields)
    operations.undo_change(user, path, undo.message_id, undo.node)


def _done(user: User, path: str, fields: Json) -> object:
    return operations.mark_thread_done(user, path, Done.parse(fields).done)


def _update(user: User, path: str, fields: Json) -> object:
    return operations.update_thread(user, path, ThreadUpdate.parse(fields))


def _record_failure(user: User, path: str, fields: Json) -> object:
    return operations.record_submission_failure(user, path, FailedSubmission.parse(fields))


def _message_id(fields: Json) -> str:
    return str(fields.pop("message_id", ""))


_COMMANDS: dict[str, Callable[[User, str, Json], object]] = {
    "send": _send,
    "draft": operations.update_composer,
    "resubmit": _resubmit,
    "retry": _retry,
    "step": _step,
    "withdraw": _withdraw,
    "delete": _delete,
    "stop": _stop,
    "decide": _decide,
    "undo": _undo,
    "done": _done,
    "update": _update,
    "record_failure": _record_failure,
}


def perform(action: str, user: User, path: str, fields: Json) -> object:
    if action not in _COMMANDS:
        raise BadInput(_("There is no action “%(action)s”.") % {"action": action[:50]})
    return _COMMANDS[action](user, path, fields)
