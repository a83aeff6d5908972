"""The one way to change a thread. Pages, the API, agents, admin and tests all call these.

Each takes the acting user, commits before it returns, and raises a `Refusal` if it changed nothing.
"""

from threads.operations.filing import delete_thread, mark_all_read, mark_thread_done, update_thread
from threads.operations.messages import (
    delete_from_message,
    record_submission_failure,
    resubmit_message,
    return_to_branch,
    submit_composer,
    submit_message,
    update_composer,
    withdraw_message,
)
from threads.operations.oversight import (
    expire_programs_threads,
    halt_threads_of,
    lift_budgets,
    ready_to_leave,
    retry_for_staff,
    stop_for_staff,
)
from threads.operations.rounds import abandon_thread, decide_call, stop_thread, undo_change
from threads.operations.starting import copy_thread, start_for_program, start_thread

__all__ = [
    "abandon_thread",
    "copy_thread",
    "decide_call",
    "delete_from_message",
    "delete_thread",
    "expire_programs_threads",
    "halt_threads_of",
    "lift_budgets",
    "mark_all_read",
    "mark_thread_done",
    "ready_to_leave",
    "record_submission_failure",
    "resubmit_message",
    "retry_for_staff",
    "return_to_branch",
    "start_for_program",
    "start_thread",
    "stop_for_staff",
    "stop_thread",
    "submit_composer",
    "submit_message",
    "undo_change",
    "update_composer",
    "update_thread",
    "withdraw_message",
]
