"""What the page can ask for over its socket. Each command is one of the operations."""

from collections.abc import Callable

from django.db import transaction
from django.utils.translation import gettext as _

from nodes.access import User
from nodes.errors import BadInput
from nodes.patches import Json
from threads import operations, reading
from threads.inputs import (
    Decision,
    Done,
    DraftSubmission,
    FailedSubmission,
    Resubmission,
    ThreadUpdate,
    Undo,
)


def _send(user: User, path: str, fields: Json) -> object:
    sent = DraftSubmission.parse(fields)
    if not sent.attachments or (sent.text or "").strip():
        return operations.submit_composer(user, path, sent)
    # Attachments alone. A blank text would stand for the draft, which may have been typed since.
    with transaction.atomic():
        typed = operations.update_composer(user, path, {}).text
        operations.update_composer(user, path, {"text": ""})
        thread = operations.submit_composer(user, path, sent)
        if typed != sent.replaces:
            operations.update_composer(user, path, {"text": typed})
    return thread


def _resubmit(user: User, path: str, fields: Json) -> object:
    """With the model that is picked now, which may be the default."""
    message_id, picked = _message_id(fields), reading.find(user, path).composer.get("model")
    again = Resubmission.parse(fields | {"model": picked})
    return operations.resubmit_message(user, path, message_id, again)


def _retry(user: User, path: str, fields: Json) -> object:
    """Resubmit the question that an answer follows."""
    thread = reading.find(user, path)
    answer = reading.message(thread, _message_id(fields))
    ahead = reading.current(thread.pk).filter(role="user", position__lt=answer.position or 0)
    question = ahead.order_by("position").last() or answer
    return _resubmit(user, path, {"message_id": question.message_id})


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
