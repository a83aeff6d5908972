"""Random operations, faults and doubled work, against the engine's invariants."""

from contextlib import ExitStack, nullcontext, suppress
from copy import deepcopy
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from unittest import mock

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from bench.rig.client import applied
from harnesses.contract import Step, ToolCall, ToolResult
from nodes import patches
from nodes.errors import Conflict
from nodes.live.changes import Append
from tests.threads.engine import inside
from threads import operations, reading
from threads.changes.edits import Fenced, under_lease
from threads.changes.witnesses import witness
from threads.engine import journal, leases, settling, ticks, watchdog
from threads.engine.outcome import Ending
from threads.engine.unsaved import Unsaved
from threads.engine.watcher import Claim
from threads.inputs import DraftSubmission, FailedSubmission, Resubmission
from threads.models import Chunk, Thread

# As viewers see them. One change can take two edges, through idle or cancelled.
EDGES = {
    "idle": {"starting_execution", "cancelled", "done"},
    "starting_execution": {"executing", "idle", "cancelled"},
    "executing": {"idle", "cancelled", "starting_execution"},
    "cancelled": {"starting_execution", "done"},
    "done": {"idle", "starting_execution"},
}
ENDINGS = [Ending(), Ending(error="Limit.", retry_seconds=60), Ending(error="Broke.")]
index = st.integers(0, 7)
# What a harness writes, and what its worker does meanwhile.
work = st.lists(
    st.sampled_from(["word ", "🚀", " ", "tick", "tick", "unconfirmed tick", "call", "results"]),
    min_size=1,
    max_size=6,
)


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(inner) for key, inner in value.items() if inner is not None}
    return value


@dataclass
class Writer:
    """A round as its worker knows it, which may have lost its thread long ago."""

    claim: Claim
    unsaved: Unsaved
    text: str
    open_calls: list


class Engine(RuleBasedStateMachine):
    def __init__(self, user):
        super().__init__()
        self.user, self.ids = user, (f"m{number}" for number in count())
        self.writers, self.live = [], None
        # By cell: its text up to its last call, the answer that it earned, and how it ended.
        self.finished_steps, self.answers, self.outcomes = {}, {}, {}
        self.acknowledged = {"first"}
        self.thread = inside.start(user, "first")
        self.view = reading.snapshot(self.thread.pk).document
        self.patched = ExitStack()
        for module in ("threads.changes.edits", "threads.engine.ticks"):
            self.patched.enter_context(mock.patch(f"{module}.announce", self.announce))

    def announce(self, *changes):
        transaction.on_commit(lambda: [self.receive(deepcopy(change)) for change in changes])

    def receive(self, change):
        before = self.view
        assert change.version == before["version"] + 1
        for append in change.appends:
            message = self.view["messages"][append.id]
            assert message["status"] == "streaming"
            assert append.offset <= len(message[append.field])
            message[append.field] = message[append.field][: append.offset] + append.text
        self.view = patches.apply(self.view, change.patch | {"version": change.version})
        for item in deepcopy(change.items):
            self.view = applied(self.view, "item", item._asdict())
        if status := change.patch.get("status"):
            # A wait that is over goes straight to its claim.
            retried = {"executing"} if before.get("retry_at") else set()
            assert status in EDGES[before["status"]] | retried
            self.live = None

    def do(self, operation, *arguments):
        operation(self.user, self.thread.path, *arguments)

    def pick(self, number, role=None):
        found = [m for m in self.view["messages"].values() if role in (None, m["role"])]
        return found[number % len(found)] if found else None

    def user_texts(self):
        return [*self.thread.cells.filter(role="user").values_list("text", flat=True)]

    # What the owner does

    @rule(times=st.sampled_from([1, 2]))
    def submit(self, times):
        text = next(self.ids)
        for _ in range(times):
            inside.submit(self.thread, text, message_id=text)
        self.acknowledged.add(text)

    @rule()
    def send_draft(self):
        self.do(operations.update_composer, {"text": (text := next(self.ids))})
        self.do(operations.submit_composer, DraftSubmission())
        self.acknowledged.add(text)

    @rule()
    def record_failure(self):
        text = next(self.ids)
        failure = FailedSubmission(message_id=text, text=text, error="Lost.")
        self.do(operations.record_submission_failure, failure)
        self.acknowledged.add(text)

    @rule(number=index)
    def resubmit(self, number):
        if old := self.pick(number, "user"):
            text = next(self.ids)
            self.do(operations.resubmit_message, old["id"], Resubmission(text=text))
            self.acknowledged.add(text)
            if old.get("position") is None:
                self.acknowledged.remove(old["text"])

    @rule(number=index)
    def delete_from(self, number):
        if first := self.pick(number):
            cell = reading.message(self.thread, first["id"])
            cells = self.thread.cells.filter(role="user")
            if cell.position is None:
                cells = cells.filter(position=None, pk__gte=cell.pk)
            else:  # Earlier branches may go too, if they part from what is deleted.
                cells = cells.filter(position__gte=cell.position)
            at_risk = dict(cells.values_list("text", "branch"))
            self.do(operations.delete_from_message, first["id"])
            left = self.user_texts()
            self.acknowledged -= {t for t, branch in at_risk.items() if not branch or t not in left}

    @precondition(lambda self: self.view["branches"])
    @rule(number=index)
    def restore(self, number):
        forks = self.view["branches"]
        self.do(operations.return_to_branch, forks[number % len(forks)]["id"])

    @rule()
    def stop(self):
        self.do(operations.stop_thread)

    @rule(done=st.booleans())
    def mark_done(self, done):
        with suppress(Conflict):
            self.do(operations.mark_thread_done, done)

    # What workers do

    @rule(lifted=st.booleans())
    def claim(self, lifted):
        now = timezone.now() + timedelta(days=2 * lifted)
        with mock.patch("threads.engine.watcher.timezone", now=lambda: now):
            claimed = inside.claim()
            assert not (claimed and inside.claim())
        if claimed:
            assert self.live is None
            cell = claimed.cell
            assert cell.text == self.finished_steps.get(cell.pk, "")
            self.live = Writer(
                claimed, Unsaved(cell, claimed.replaces), cell.text, journal.unfinished(cell)
            )
            self.writers.append(self.live)

    @rule(steps=work)
    def stream(self, steps):
        self.claim(lifted=False)
        if self.live:
            self.write(self.live, steps)

    @rule(
        steps=work,
        ending=st.sampled_from(ENDINGS),
        unwritable=st.sampled_from([False, False, True]),
    )
    def finish(self, steps, ending, unwritable):
        self.claim(lifted=True)
        if writer := self.live:
            self.write(writer, steps)
            closing = writer.text.removeprefix(self.finished_steps.get(writer.claim.cell.pk, ""))
            if ending == Ending() and closing.strip() and not writer.open_calls:
                self.answers[writer.claim.cell.pk] = writer.text
            last = writer.unsaved.appends(even_if_empty=ending == Ending())
            with inside.unwritable_answers() if unwritable else nullcontext():
                settling.settle(*writer.claim.lease, ending, last, {})

    def write(self, writer, steps):
        lease, unsaved = writer.claim.lease, writer.unsaved
        for step in steps:
            if step in ("tick", "unconfirmed tick"):
                if appends := unsaved.appends():
                    assert lease in ticks.store({lease: appends})
                    assert self.view["messages"][appends[0].id]["text"] == writer.text
                    if step == "tick":
                        unsaved.confirm(appends)
            elif step == "call":
                call = ToolCall(next(self.ids), "search", "{}")
                appends = unsaved.appends(even_if_empty=True)
                writer.open_calls += journal.record_step(*lease, Step([call]), appends, {})
                unsaved.end_step(appends)
                self.finished_steps[writer.claim.cell.pk] = writer.text
            elif step == "results":
                while writer.open_calls:
                    with under_lease(*lease) as edit:
                        journal.finish(edit, writer.open_calls.pop().pk, ToolResult(True, "ok"))
            else:
                unsaved.add("text", step)
                writer.text += step

    @precondition(lambda self: self.live)
    @rule(clean=st.booleans())
    def lose_worker(self, clean):
        if clean:
            leases.hand_over(inside.WORKER)
        else:
            inside.crash()
        self.live = None

    @rule(number=index)
    def stale_writer_wakes_up(self, number):
        if stale := [writer.claim for writer in self.writers if writer is not self.live]:
            claimed = stale[-1 - number % len(stale)]
            late = [Append(claimed.cell.message_id, "text", 0, "late")]
            assert ticks.store({claimed.lease: late}) == {}
            with pytest.raises(Fenced):
                journal.record_step(*claimed.lease, Step([ToolCall("late", "get", "")]), late, {})
            with pytest.raises(Fenced):
                settling.settle(*claimed.lease, Ending(), late, {})

    @rule()
    def patrol(self):
        watchdog.patrol()

    # What must hold throughout

    @invariant()
    def the_snapshot_and_the_changes_since_make_a_fresh_snapshot(self):
        fresh = reading.snapshot(self.thread.pk).document
        assert without_nulls(self.view) == without_nulls(fresh)

    @invariant()
    def the_stored_state_is_sound(self):
        thread = Thread.objects.get(pk=self.thread.pk)
        cells = reading.whole(thread.cells.all())
        assert sorted(c.text for c in cells if c.role == "user") == sorted(self.acknowledged)
        positions = [c.position for c in cells if not c.branch_id and c.position is not None]
        assert sorted(positions) == list(range(thread.length))

        streaming = {c.pk for c in cells if c.status == "streaming"}
        running = {thread.response} if thread.status == "executing" else set()
        assert streaming == running | set(map(int, thread.unwritten or ()))
        assert set(Chunk.objects.values_list("cell", flat=True)) <= streaming
        assert running or not thread.requested_status

        queued = any(cell.status == "queued" for cell in cells)
        if not running:  # Input always has a round coming, and a round always has input.
            assert queued == bool(thread.status == "starting_execution" or thread.retry_at)

        for cell in cells:
            assert cell.witness == witness(cell)
            if cell.role == "assistant" and cell.pk not in streaming:
                self.check_outcome(cell, thread)

    def check_outcome(self, cell, thread):
        assert (cell.status == "completed") == (cell.pk in self.answers)
        assert cell.text == self.answers.get(cell.pk, cell.text)
        assert (cell.status == "error") == bool(cell.error)
        assert all(call.status != "pending" for call in cell.calls)
        if cell.pk != thread.response:  # A refused cell has yet to get its last outcome.
            outcome = cell.status, cell.text, cell.error
            assert self.outcomes.setdefault(cell.pk, outcome) == outcome

    def teardown(self):
        self.patched.close()
        self.do(operations.delete_thread)


def test_the_invariants_hold_whatever_happens(alice):
    # Without shrinking, which takes minutes on a database.
    budget = settings(max_examples=40, stateful_step_count=40, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Engine(alice), settings=budget)
