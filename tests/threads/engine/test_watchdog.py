"""The limits on a round: progress, duration and attempts."""

from datetime import timedelta
from itertools import product

import pytest
from django.utils import timezone

from harnesses.contract import End, Fault
from nodes.live.changes import Append
from nodes.models import MeshNode
from tests.threads.engine.inside import (
    WORKER,
    answer,
    claim,
    crash,
    keep_worker_alive,
    messages,
    run,
    start,
    state,
)
from threads.engine import leases, ticks, watchdog
from threads.engine.watcher import ATTEMPTS, LAST, claim_due
from threads.models import Thread


def an_hour_passes():
    MeshNode.objects.update(modified_at=timezone.now() - timedelta(hours=1))


def write(claimed, text):
    assert ticks.store({claimed.lease: [Append(claimed.cell.message_id, "text", 0, text)]})


def test_a_stalled_round_is_settled_and_its_model_released(own_site, provider):
    _, api = own_site(MESH_STALL_SECONDS="2")
    prompt, _ = provider.pauses()

    chat = api.ask(prompt)

    provider.hung_up_on(prompt)
    assert (chat.answer["status"], chat.answer["text"]) == ("error", "First part.")
    assert chat.thread["summary"] == "Error: The round stalled: it made no progress for 2 seconds."
    assert chat.thread["status"] == "idle"


def test_of_two_old_rounds_only_the_silent_one_is_settled(alice):
    silent, streaming = start(alice, "silent"), start(alice, "streaming")
    claim()
    running = claim()
    keep_worker_alive()
    an_hour_passes()
    write(running, "Still here.")

    watchdog.patrol()

    assert (state(silent)["status"], state(streaming)["status"]) == ("idle", "executing")


def test_a_dead_workers_round_is_left_for_recovery(alice):
    thread = start(alice, "one")
    claim()
    an_hour_passes()

    watchdog.patrol()
    crash()
    watchdog.patrol()
    keep_worker_alive()
    recovered = claim()
    watchdog.patrol()

    run(recovered, "Recovered.", End())
    assert state(thread)["summary"] == "Recovered."


def test_a_thread_that_waits_for_a_limit_or_a_worker_is_left_alone(alice):
    parked = start(alice, "one")
    answer(End(Fault.DAILY_LIMIT))
    unclaimed = start(alice, "two")
    keep_worker_alive()
    an_hour_passes()
    before = state(parked), state(unclaimed)

    watchdog.patrol()

    assert (state(parked), state(unclaimed)) == before


def test_b18_a_hung_stream_times_out_when_the_longest_duration_has_passed(alice, settings):
    settings.MESH_ROUND_SECONDS = 1
    thread = start(alice, "one")

    answer("Some", ...)

    cell = messages(thread)[-1]
    assert (cell["status"], cell["text"], state(thread)["status"]) == ("error", "Some", "idle")
    assert "timed out" in cell["error"]


def test_a_round_that_keeps_killing_its_worker_ends_by_name_with_its_text(alice):
    thread = start(alice, "one")
    write(claim(), "Partial")
    crash()
    for _ in range(ATTEMPTS - 1):
        assert claim()
        crash()

    assert claim() is None

    _, cell = messages(thread)
    assert (cell["status"], cell["text"], state(thread)["status"]) == ("error", "Partial", "idle")
    assert f"its worker died {ATTEMPTS} times" in cell["error"]


def test_hand_overs_spend_no_attempt(alice):
    thread = start(alice, "one")
    for _ in range(2 * ATTEMPTS):
        claim()
        leases.hand_over(WORKER)

    answer("Answered.")

    assert state(thread)["summary"] == "Answered."


@pytest.mark.parametrize(("running", "due"), [*product([0, 1, LAST], repeat=2)])
def test_a_last_attempt_shares_no_worker_with_another_suspect(alice, running, due):
    start(alice, "one")
    claim()
    crash()
    Thread.objects.update(crashes=due)

    claims, _ = claim_due(WORKER, 8, [running])

    assert (claims == []) is ((running, due) in [(1, LAST), (LAST, 1), (LAST, LAST)])


def test_a_round_that_kills_its_worker_does_not_take_its_neighbours_with_it(alice):
    threads = [start(alice, text) for text in ("innocent", "killer", "innocent too")]

    for _ in range(3 * ATTEMPTS):
        claims, _ = claim_due(WORKER, 8, ())
        if threads[1].pk in [claimed.lease.thread_id for claimed in claims]:
            crash()
        else:
            for claimed in claims:
                run(claimed, "Answered.", End())

    assert [messages(t)[-1]["status"] for t in threads] == ["completed", "error", "completed"]
