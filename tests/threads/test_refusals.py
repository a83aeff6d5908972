"""A provider's limit puts the input back in the queue."""

from dataclasses import replace
from datetime import datetime, timedelta

import psycopg
import pytest
from django.conf import settings

from bench.rig.processes import until
from harnesses.contract import End, Fault
from tests.providers.scripted import SLOW_DOWN, Gate, Reply, call, stream, words
from tests.providers.server import DAILY_LIMIT
from tests.threads.engine.inside import (
    answer,
    claim,
    lift_limits,
    messages,
    run,
    start,
    state,
    submit,
    unwritable_answers,
)
from threads import operations, reading
from threads.engine import settling, watchdog
from threads.engine.watcher import claim_due
from threads.models import Notification

REFUSED = End(Fault.DAILY_LIMIT)


@pytest.fixture
def waiting(api, provider):
    return api.ask(provider.script(DAILY_LIMIT), message_id="m1")


def wait(thread, cell):
    """In seconds, from the refusal to the next attempt."""
    moments = (
        datetime.fromisoformat(thread["retry_at"]),
        datetime.fromisoformat(cell["finished_at"]),
    )
    return (moments[0] - moments[1]) / timedelta(seconds=1)


def pending(thread):
    return [cell.text for cell in reading.queue(thread.pk)]


def test_a_daily_limit_requeues_the_input_and_says_when_it_is_tried_again(waiting, provider):
    thread, cell = waiting.thread, waiting.answer

    assert (thread["status"], cell["status"]) == ("idle", "error")
    assert [m["id"] for m in thread["pending"]] == ["m1"]
    assert thread["summary"] == f"Error: {cell['error']}"
    assert "daily limit" in cell["error"]
    assert wait(thread, cell) == 3600
    assert len(provider.requests(waiting.texts[0])) == 1


@pytest.mark.parametrize(("retry_after", "requests"), [("90", 1), ("0.1", 3)])
def test_a_rate_limit_that_outlasts_a_short_retry_requeues(api, provider, retry_after, requests):
    prompt = provider.script(
        Reply(body=SLOW_DOWN, status=429, headers={"Retry-After": retry_after})
    )

    chat = api.ask(prompt)

    thread = chat.thread
    assert ("rate limit" in thread["summary"], len(thread["pending"])) == (True, 1)
    assert wait(thread, chat.answer) == max(float(retry_after), settling.FIRST_WAIT_SECONDS)
    assert len(provider.requests(prompt)) == requests
    chat.post("stop")


def test_the_retry_comes_by_itself_and_runs_into_the_same_cell(api, provider):
    soon = replace(DAILY_LIMIT, headers={"Retry-After": "1"})
    chat = api.ask(prompt := provider.script(soon, stream(*words("At last."))))
    refused = chat.answer

    until(lambda: chat.answer["status"] == "completed")

    thread = chat.thread
    assert chat.texts == [prompt, "At last."]
    assert (chat.answer["id"], chat.answer["error"]) == (refused["id"], None)
    assert (thread["pending"], thread["retry_at"], thread["summary"]) == ([], None, "At last.")
    assert provider.history(prompt) == [("user", prompt)]
    assert [n["succeeded"] for n in api.notifications] == [True, False]


def test_a_new_message_ends_the_wait_and_both_run_into_the_same_cell(api, waiting, provider):
    question, refused = waiting.messages

    waiting.submit(api.name).settled()

    assert waiting.texts == [question["text"], api.name, f"echo: {api.name}"]
    assert (waiting.answer["id"], waiting.thread["retry_at"]) == (refused["id"], None)
    assert provider.history(api.name) == [("user", question["text"]), ("user", api.name)]


@pytest.mark.parametrize(
    ("resource", "body", "status"), [("stop", {}, "cancelled"), ("done", {"done": True}, "done")]
)
def test_stop_and_done_end_the_wait(waiting, resource, body, status):
    refused = waiting.answer

    thread = waiting.post(resource, **body).json()

    assert (thread["status"], thread["pending"], thread["retry_at"]) == (status, [], None)
    assert waiting.submit("two").settled().messages[1] == refused


def test_deleting_the_refused_input_ends_the_wait(waiting):
    thread = waiting.delete_from("m1").thread

    assert (thread["pending"], thread["retry_at"], thread["summary"]) == ([], None, "")


@pytest.fixture
def with_message_behind(api, provider):
    """A round that was refused after a message had been queued behind it."""
    gate = Gate()
    step = stream(*words("Looking."), gate, call(), finish="tool_calls")
    chat = api.start(provider.script(step, DAILY_LIMIT)).streamed("Looking.").submit("behind")
    gate.set()
    assert len(chat.settled().thread["pending"]) == 2
    return chat


def test_b15_a_stop_of_the_wait_lets_the_message_behind_it_run(with_message_behind):
    with_message_behind.post("stop")

    assert with_message_behind.settled().texts[1:] == ["Looking.", "behind", "echo: behind"]


def test_done_keeps_the_message_behind_the_wait(with_message_behind):
    thread = with_message_behind.post("done", done=True).json()

    assert (thread["pending"], with_message_behind.texts[1:]) == ([], ["Looking.", "behind"])


def test_retries_back_off_and_come_to_an_end(alice):
    thread, waits = start(alice, "one"), []

    for _ in range(settling.MAX_REFUSALS):
        answer(End(Fault.RATE_LIMIT, retry_after=0.01))
        assert claim() is None
        waits.append(wait(state(thread), messages(thread)[-1]))
        lift_limits()
    answer(End(Fault.RATE_LIMIT))

    assert waits == [5, 10, 20, 40, 80, 160, 320, 640, 1280, 2560, 3600, 3600]
    assert (state(thread)["retry_at"], pending(thread), claim()) == (None, [], None)
    assert [m["status"] for m in messages(thread)] == ["completed", "error"]
    assert Notification.objects.count() == 1


def test_a_round_that_was_asked_to_stop_is_not_requeued(alice):
    thread, running = start(alice, "one"), claim()
    operations.stop_thread(alice, thread.path)

    run(running, REFUSED)

    assert (state(thread)["retry_at"], pending(thread)) == (None, [])


def assert_settled_and_then_repaired(thread):
    assert (state(thread)["status"], pending(thread)) == ("idle", ["one"])
    assert "daily limit" in state(thread)["summary"]
    assert messages(thread)[-1]["status"] == "streaming"

    watchdog.patrol()

    cell = messages(thread)[-1]
    assert (cell["status"], f"Error: {cell['error']}") == ("error", state(thread)["summary"])
    thread.refresh_from_db()
    assert thread.unwritten is None


def test_b40_the_thread_settles_when_the_cell_write_fails(alice):
    thread = start(alice, "one")

    with unwritable_answers():
        answer(REFUSED)
        watchdog.patrol()

    assert_settled_and_then_repaired(thread)


@pytest.mark.only("cluster")
def test_b40_the_thread_settles_when_the_cell_write_would_hang(alice):
    thread, running = start(alice, "one"), claim()
    database = settings.DATABASES["default"]
    address = {key: database[key.upper()] for key in ("host", "port", "user")}

    with psycopg.connect(dbname=database["NAME"], **address) as other:
        other.execute("SELECT FROM threads_cell WHERE role = 'assistant' FOR UPDATE")
        run(running, REFUSED)
        watchdog.patrol()
        lift_limits()
        neighbour = start(alice, "two")
        assert [c.lease.thread_id for c in claim_due("other", 8, ())[0]] == [neighbour.pk]

    assert_settled_and_then_repaired(thread)


def test_a_retry_overtakes_the_repair_of_its_cell(alice):
    thread = start(alice, "one")
    with unwritable_answers():
        answer(REFUSED)
        lift_limits()
        retry = claim()

    watchdog.patrol()
    assert messages(thread)[-1]["status"] == "streaming"
    run(retry, "At last.", End())

    assert [(m["text"], m["error"]) for m in messages(thread)] == [
        ("one", None),
        ("At last.", None),
    ]


def test_an_answer_that_was_not_written_is_repaired_before_the_next_round(alice):
    thread = start(alice, "one")
    with unwritable_answers():
        answer("Whole ", "answer.")

    submit(thread, "two")

    assert [turn.text for turn in answer("Fine.").history] == ["one", "Whole answer.", "two"]
