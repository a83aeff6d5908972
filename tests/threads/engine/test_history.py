import re
import threading
from contextlib import contextmanager
from unittest import mock

import pytest
from django.db import DatabaseError, OperationalError

from bench.rig.processes import until
from harnesses.contract import Step, ToolCall
from nodes import operations as nodes
from tests.providers.scripted import call, stream, words
from tests.threads.engine.inside import answer, messages, start, state, submit
from threads import operations
from threads.changes.witnesses import witness
from threads.engine import history
from threads.engine.worker import RoundWorker
from threads.models import Cell

SAID = ["one", "Answer one.", "two", "Answer two."]


@pytest.fixture
def thread(alice, settings):
    settings.MESH_HISTORY_SECONDS = 600  # A test that waited for it would fail first.
    thread = start(alice, "one", message_id="m1")
    answer("Answer one.")
    submit(thread, "two", message_id="m2")
    answer("Answer two.")
    return thread


@contextmanager
def silent(name):
    """One of the loader's two reads answers nothing. Gives a record of what it was asked."""
    released = threading.Event()
    with mock.patch.object(history, name, side_effect=lambda *_: released.wait()) as read:
        try:
            yield read
        finally:
            released.set()


def watching(name):
    return mock.patch.object(history, name, wraps=getattr(history, name))


def loaded(thread):
    """The earlier texts that the next round's model gets, or None if it is not asked."""
    submit(thread, "next")
    task = answer("Answer.")
    return task and [turn.text for turn in task.history[:-1]]


def failure(thread):
    cell = messages(thread)[-1]
    assert (cell["status"], state(thread)["status"]) == ("error", "idle")
    assert state(thread)["summary"] == f"Error: {cell['error']}"
    return cell["error"]


def pk(message_id):
    return Cell.objects.get(message_id=message_id).pk


def test_every_message_that_says_something_has_a_full_digest(api):
    chat = api.ask("same").submit("same").settled().submit("case=empty").settled()

    witnesses = chat.get("witnesses")

    assert [*witnesses] == [m["id"] for m in chat.messages[:-1]]
    assert all(re.fullmatch("[0-9a-f]{64}", digest) for digest in witnesses.values())
    assert len({*witnesses.values()}) == 3


def test_a_resubmit_replaces_a_witness_and_a_delete_drops_it(api):
    chat = api.ask("one", message_id="m1")
    before = chat.get("witnesses")

    after = chat.resubmit("m1", text="two").settled().get("witnesses")

    assert after["m1"] != before["m1"]
    assert after.keys() & before.keys() == {"m1"}
    assert chat.delete_from("m1").get("witnesses") == {}


def test_history_holds_tool_calls_and_their_results_in_order(api, provider):
    steps = stream(*words("Looking."), call(), finish="tool_calls"), stream(*words("Nothing."))
    chat = api.ask(prompt := provider.script(*steps)).submit(api.name).settled()

    assert provider.history(api.name) == [
        ("user", prompt),
        ("assistant", "Looking."),
        ("tool", chat.messages[1]["tool_calls"][0]["result"]),
        ("assistant", "Nothing."),
        ("user", api.name),
    ]


def test_a_witness_covers_all_that_the_model_gets(alice):
    nodes.put(alice, "alice/Plan", nodes.NodeFields(node_type="Markdown", content={"text": "May"}))
    thread = start(alice, "one", attachments=["alice/Plan"])
    answer("Looking.", Step([ToolCall("a", "check_inbox", "{}")]), "Done.")
    question, reply = thread.cells.order_by("position")
    changes = [
        (question, question, {"text": "two", "enclosures": [["alice/Plan", "June"]]}),
        (reply, reply, {"role": "user"}),
        (reply, reply.calls[0], {"name": "put", "arguments": "[]", "text_end": 1}),
        (reply, reply.calls[0], {"call_id": "b", "result": "Lost.", "status": "failed"}),
    ]

    for cell, part, fields in changes:
        assert witness(cell) == cell.witness
        for name, value in fields.items():
            with mock.patch.object(part, name, value):
                assert witness(cell) != cell.witness, name


def test_b39_one_listing_serves_a_dozen_witnessed_turns(thread):
    for number in range(10):
        submit(thread, f"question {number}")
        answer(f"answer {number}")
    said = [message["text"] for message in messages(thread)]

    with silent("_settled") as direct, watching("_listed") as listing:
        assert loaded(thread) == said

    assert (listing.call_count, direct.call_count) == (1, 0)


@pytest.mark.parametrize(
    "change",
    [
        lambda cell: {"witness": ""},
        lambda cell: {"witness": cell.witness[:16]},
        lambda cell: {"text": "edited outside the engine"},
    ],
    ids=["unwitnessed", "truncated", "edited"],
)
def test_b39_a_mismatch_costs_one_direct_read_and_is_then_witnessed(thread, change):
    Cell.objects.filter(pk=pk("m2")).update(**change(Cell.objects.get(pk=pk("m2"))))
    said = [message["text"] for message in messages(thread)]

    with watching("_settled") as direct:
        assert loaded(thread) == said
        assert loaded(thread) == [*said, "next", "Answer."]

    direct.assert_called_once_with([pk("m2")])


def test_a_row_that_misses_its_witness_is_refused_while_the_primary_is_silent(thread, settings):
    settings.MESH_HISTORY_SECONDS = 1
    Cell.objects.filter(pk=pk("m2")).update(text="stale")

    with silent("_settled"):
        assert loaded(thread) is None

    expected = "The history could not be loaded: message m2 did not answer within 1 s."
    assert failure(thread) == expected
    assert loaded(thread)[:4] == ["one", "Answer one.", "stale", "Answer two."]


def test_a_thread_with_no_witness_is_not_listed_and_names_every_silent_cell(thread, settings):
    settings.MESH_HISTORY_SECONDS = 0.2
    Cell.objects.update(witness="")

    with silent("_settled"), watching("_listed") as listing:
        assert loaded(thread) is None

    assert not listing.called
    assert ", ".join(m["id"] for m in messages(thread)[:4]) in failure(thread)


def test_a_listing_that_fails_leaves_it_all_to_the_primary(thread):
    with mock.patch.object(history, "_listed", side_effect=OperationalError):
        assert loaded(thread) == SAID


def test_listings_that_hang_do_not_hold_up_the_primary(thread, settings):
    settings.MESH_HISTORY_SECONDS = 0.5

    with silent("_listed"):
        for _ in range(4):  # More than there are threads to read with.
            assert loaded(thread)[:4] == SAID


@pytest.mark.parametrize(("fault", "budget"), [(DatabaseError, 600), (OperationalError, 1)])
def test_b38_a_read_that_faults_fails_the_round_by_name(thread, settings, fault, budget):
    settings.MESH_HISTORY_SECONDS = budget
    Cell.objects.filter(pk=pk("m2")).update(witness="")

    with mock.patch.object(history, "_settled", side_effect=fault):
        assert loaded(thread) is None

    assert failure(thread).endswith(f"the read of message m2 faulted ({fault.__name__}).")


def test_one_broken_connection_does_not_fail_the_round(thread):
    Cell.objects.update(witness="")

    with watching("_settled") as direct:
        direct.side_effect = [OperationalError, mock.DEFAULT]
        assert loaded(thread) == SAID


def test_b38_a_cell_that_has_vanished_is_a_fault_and_not_a_hole(thread):
    Cell.objects.filter(pk=pk("m2")).delete()

    assert loaded(thread) is None
    assert failure(thread).endswith("the read of message #3 faulted (DoesNotExist).")


def test_a_settled_cell_with_no_text_ends_its_read_at_once(thread):
    submit(thread, "three")
    operations.stop_thread(thread.owner, thread.path)

    with watching("_settled") as direct:
        assert loaded(thread) == [*SAID, "three"]

    assert direct.call_count == 1


def test_a_streaming_cell_with_no_text_is_not_taken_as_an_answer(thread, settings):
    settings.MESH_HISTORY_SECONDS = 0.5
    unsettled = messages(thread)[1]["id"]
    Cell.objects.filter(pk=pk(unsettled)).update(status="streaming", text="", witness="")

    assert loaded(thread) is None
    assert f"{unsettled} did not answer within 0.5 s" in failure(thread)


def test_a_streaming_cell_that_settles_in_time_is_loaded(thread):
    late = Cell.objects.filter(pk=pk(messages(thread)[1]["id"]))
    late.update(status="streaming", text="", witness="")
    read = history._settled

    def settle_after(cell_ids):
        found = read(cell_ids)
        late.update(status="completed", text="Answer one.")
        return found

    with mock.patch.object(history, "_settled", settle_after):
        assert loaded(thread) == SAID


def test_a_shutdown_during_the_load_does_not_fail_the_round(thread):
    submit(thread, "next")

    with silent("_listed") as read:
        worker = RoundWorker()
        worker.start()
        try:
            until(lambda: read.called)
        finally:
            worker.stop()

    assert (state(thread)["status"], messages(thread)[-1]["status"]) == ("executing", "streaming")
    assert [turn.text for turn in answer("Answer.").history] == [*SAID, "next"]
