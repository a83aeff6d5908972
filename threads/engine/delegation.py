"""Sub-threads: starting one, and bringing its outcome to the call that waits for it.

A parent is always locked before its child, so a child that ends only comes to rest, and a worker
then collects it.
"""

from django.db import transaction
from django.db.models import QuerySet

from harnesses.contract import ToolResult
from nodes.access import User
from nodes.errors import Conflict
from nodes.sql.prepared import prepared
from threads import reading
from threads.agents.finding import Found
from threads.changes import placing, queueing
from threads.changes.edits import Edit, editing
from threads.engine import journal
from threads.inputs import Message
from threads.models import RUNNING, Call, CellStatus, Status, Thread
from threads.summaries import split_summary
from threads.tools.definitions import failure

FAN_OUT = (25, 5)  # Sub-threads for one answer, by the depth of its own thread.


def start(edit: Edit, user: User, call: Call, agent: Found, task: str) -> str:
    """Returns the sub-thread's name under the answer's path."""
    thread, cell = edit.thread, reading.response(edit.thread)
    if thread.depth >= len(FAN_OUT):
        raise Conflict("Sub-threads go no deeper than this one. Do the task yourself.")
    if cell.journal.exclude(delegation="").count() >= (most := FAN_OUT[thread.depth]):
        raise Conflict(f"This answer can start at most {most} sub-threads. Do the rest yourself.")
    queueing.refuse_blank(task, [])
    child = placing.new_sub_thread(thread, cell, queueing.title(task, []), call.pk)
    model = agent.agent.model or cell.requested_model
    # Unchecked, since the checks are for what people type.
    message = Message.model_construct(
        text=task, harness=cell.harness, agent=agent.pick, model=model, effort=cell.effort
    )
    with editing(child) as opening:
        queueing.enqueue(opening, user, message, posted=True)
    return child.path.removeprefix(f"{cell.path}/")


def collect() -> None:
    for resting in _resting():
        with transaction.atomic():
            parents = Thread.objects.select_for_update(skip_locked=True)
            for parent in parents.filter(status=Status.EXECUTING, response=resting.parent_id):
                with editing(parent) as edit:
                    _report(edit, resting.pk)


def _report(edit: Edit, child_id: int) -> None:
    for child in _awaited_and_resting().select_for_update().filter(pk=child_id):
        journal.finish(edit, child.awaited_by or 0, _outcome(child))
        with editing(child) as reported:
            reported.set(awaited_by=None)
        if edit.thread.waiting:
            edit.set(waiting=journal.awaited(edit.thread))


def _outcome(child: Thread) -> ToolResult:
    last = reading.current(child.pk).order_by("position").last()
    if last is None or last.role == "user":
        return failure("the sub-thread was stopped before it answered.")
    if kept := (child.unwritten or {}).get(str(last.pk)):
        last.status, last.text, last.error = kept["status"], kept["text"], kept["error"]
    if last.status != CellStatus.COMPLETED:
        return failure(last.error or "the sub-thread was stopped.")
    return ToolResult(True, split_summary(last.closing)[1] or last.closing.strip())


def _awaited_and_resting() -> QuerySet[Thread]:
    return Thread.objects.filter(awaited_by__isnull=False, retry_at=None).exclude(
        status__in=RUNNING
    )


@prepared
def _resting() -> QuerySet[Thread]:
    return _awaited_and_resting().only("parent")
