from unittest import mock

import pytest
from django.db import OperationalError, connection, transaction
from django.db.backends.utils import CursorWrapper

from harnesses.contract import Step, ToolCall
from nodes import paths
from nodes.errors import BadInput
from tests.threads.engine.inside import WORKER, answer, claim, crash, start, submit
from threads import reading
from threads.changes.edits import editing
from threads.engine import leases, watcher
from threads.engine.watcher import claim_due
from threads.models import Thread


def queries_of_a_round(thread):
    """On every connection, from the submit to the settled thread. Also how long the history was."""
    execute = CursorWrapper._execute_with_wrappers
    with mock.patch.object(
        CursorWrapper, execute.__name__, autospec=True, side_effect=execute
    ) as queries:
        submit(thread, "next")
        task = answer("Answer.")
    return queries.call_count, len(task.history)


def test_a_round_on_2000_messages_makes_as_many_queries_as_on_2(alice):
    threads = []
    for _ in range(3):
        threads.append(start(alice, "one"))
        answer(Step([ToolCall("a", "get", "{}")]), "Answer.")
    warm_up, short, long = threads
    with transaction.atomic(), editing(reading.find(alice, long.path, to_change=True)) as edit:
        for number in range(1998):
            fields = {"role": ("user", "assistant")[number % 2], "text": f"message {number}"}
            edit.add(f"m{number}", status="completed", position=edit.take_position(), **fields)
    queries_of_a_round(warm_up)

    queries, turns = queries_of_a_round(short)

    assert queries_of_a_round(long) == (queries, turns + 1998)


def test_a_doubled_claim_gets_nothing_and_a_recovery_gets_the_same_cell(alice):
    start(alice, "one")
    first = claim()
    assert claim() is None

    crash()
    second = claim()

    assert second.cell.pk == first.cell.pk
    assert second.lease.epoch > first.lease.epoch


def test_a_thread_that_cannot_be_claimed_does_not_hold_up_the_rest(alice):
    broken, sound = start(alice, "one"), start(alice, "two")
    broken.cells.all().delete()

    claims, _ = claim_due(WORKER, 8, ())

    assert [claimed.lease.thread_id for claimed in claims] == [sound.pk]


def test_a_thread_is_refused_where_its_answers_would_have_no_room(alice):
    namespace = "alice/".ljust(paths.MAX_BYTES - len("/_Thread/one-abcd/m"), "x")

    with pytest.raises(BadInput, match="bytes long"):
        start(alice, "one", namespace=namespace, message_id="m")


@pytest.mark.only("cluster")
def test_a_batch_that_loses_its_connection_claims_nothing(alice, monkeypatch):
    start(alice, "one")
    start(alice, "two")
    claim_one = watcher._claim

    def cut_off_at_the_second(edit, worker_id):
        if edit.thread.name == "two":
            connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")
        return claim_one(edit, worker_id)

    monkeypatch.setattr(watcher, "_claim", cut_off_at_the_second)

    with pytest.raises(OperationalError):
        claim_due(WORKER, 8, ())


def test_a_start_after_a_power_cut_gives_no_version_out_twice(alice):
    thread = start(alice, "Hello")
    with transaction.atomic():
        seen = claim().thread.version
        transaction.set_rollback(True)  # As the cut does to a claim that viewers were shown.

    leases.release_all()

    assert Thread.objects.get(pk=thread.pk).version > seen
