"""What the engine tells the site's log and metrics. It holds ids, never content."""

from contextvars import ContextVar
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from django.db import transaction
from django.dispatch import Signal

if TYPE_CHECKING:  # Logging is set up before the models are.
    from threads.models import Cell

# The ids of a task's thread and round, for whatever that task logs.
current_round: ContextVar[tuple[int, str] | None] = ContextVar("current_round", default=None)
round_ended = Signal()  # With a `report`, after the commit.


class Report(NamedTuple):
    thread: int
    round: str  # The id of its answer.
    outcome: str  # The answer's status, or "postponed" if a limit has queued it again.
    fault: str
    crashes: int
    seconds: float


def ended(
    cell: "Cell", result: dict[str, Any], now: datetime, crashes: int, *, postponed: bool
) -> None:
    outcome = "postponed" if postponed else result["status"]
    fault = result["fault"] or (result["verdict"] if outcome == "error" else "")
    seconds = max(round((now - cell.started_at).total_seconds(), 3), 0)
    report = Report(cell.thread_id, cell.message_id, str(outcome), str(fault), crashes, seconds)
    transaction.on_commit(partial(round_ended.send_robust, None, report=report))
