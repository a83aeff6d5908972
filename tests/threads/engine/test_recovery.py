"""Processes that die, freeze or are told to go. Nobody nudges a thread afterwards."""

import signal

import pytest

from bench.rig.client import applied
from bench.rig.processes import until
from tests.providers.scripted import Gate, Reply, call, pieces, stream, words
from threads.engine.watcher import ATTEMPTS

PARTIAL, WHOLE = "A long start that will be taken back", "Another answer."
HANGS = Reply(words(PARTIAL), end="stall")
ANSWERS = stream(*words(WHOLE))


def restart(site, process):
    process.start()
    site.wait_for(process)


def crash(site):
    site.workers[0].kill()
    restart(site, site.workers[0])


def ending(chat):
    answer = chat.settled().answer
    return answer["status"], answer["text"]


def test_killed_rounds_go_on_in_their_cells_from_their_last_finished_step(own_site, provider):
    site, api = own_site()
    step = stream(*words("Looking. "), call(), finish="tool_calls")
    prompts = [provider.script(*first, HANGS, ANSWERS) for first in ([], [step], [])]
    plain = api.start(prompts[0]).streamed(PARTIAL)
    with_tool = api.start(prompts[1]).streamed(f"Looking. {PARTIAL}")
    with_queue = api.start(prompts[2]).streamed(PARTIAL).submit("next")
    cell, calls = plain.answer["id"], with_tool.answer["tool_calls"]

    crash(site)

    assert plain.settled().texts == [prompts[0], WHOLE]
    assert (plain.answer["id"], plain.answer["status"]) == (cell, "completed")
    assert ending(with_tool) == ("completed", f"Looking. {WHOLE}")
    assert with_tool.answer["tool_calls"] == calls
    _, interrupted, resumed = provider.requests(prompts[1])
    assert resumed["body"]["messages"] == interrupted["body"]["messages"]
    assert with_queue.settled().texts == [prompts[2], WHOLE, "next", "echo: next"]


def test_a_viewer_sees_the_partial_text_replaced(own_site, provider):
    site, api = own_site()
    first_word, last_word = Gate(), Gate()
    chat = api.start(provider.script(HANGS, stream(first_word, *words(WHOLE), last_word)))
    cell = chat.streamed(PARTIAL).answer["id"]

    crash(site)
    with chat.events() as events:
        document, seen = {}, []
        for event in events:
            document = applied(document, *event)
            seen.append(document["messages"][cell]["text"])
            (last_word if seen[-1] == WHOLE else first_word).set()
            if document["status"] != "executing":
                break

    assert (seen[0], seen[-1]) == (PARTIAL, WHOLE)
    assert [text for text in seen if text != PARTIAL and not WHOLE.startswith(text)] == []


def test_b19_b42_a_round_that_waits_for_a_slot_outlives_the_process(own_site, provider):
    site, api = own_site(MESH_MAX_ROUNDS="1")
    prompt, gate = provider.pauses()
    first = api.start(prompt).streamed("First part.")
    second = api.start(api.name)
    waiting = second.thread

    crash(site)
    until(lambda: len(provider.requests(prompt)) == 2 or provider.requests(api.name))
    gate.set()

    assert (waiting["status"], bool(waiting["queued_at"])) == ("starting_execution", True)
    assert ending(first) == ("completed", "First part. Second part.")
    assert second.settled().texts == [api.name, f"echo: {api.name}"]
    assert second.thread["queued_at"] is None


def test_b42_a_full_worker_leaves_the_next_round_waiting(own_site, provider):
    _, api = own_site(MESH_MAX_ROUNDS="1")
    more, last = Gate(), Gate()
    first = api.start(provider.script(stream(*words("One"), more, *words(" two"), last)))
    first.streamed("One")

    second = api.start(api.name)
    more.set()
    first.streamed("One two")
    waiting, asked = second.thread, provider.requests(api.name)
    last.set()

    assert (waiting["status"], asked) == ("starting_execution", [])
    assert waiting["queued_at"]
    assert second.settled().answer["started_at"] >= first.answer["finished_at"]


def test_a_stop_that_the_worker_never_heard_is_honoured(own_site, provider):
    site, api = own_site()
    prompt = provider.script(HANGS, ANSWERS)
    chat = api.start(prompt).streamed(PARTIAL)

    site.workers[0].kill()
    # Not through the API, which in embedded mode has died with the worker.
    stop = f"stop_thread(User.objects.get(is_active=True), {chat.path!r})"
    site.manage("shell", "-c", f"from threads.operations import stop_thread; {stop}")
    restart(site, site.workers[0])

    assert ending(chat) == ("cancelled", PARTIAL)
    assert (chat.thread["status"], chat.thread["requested_status"]) == ("cancelled", None)
    assert len(provider.requests(prompt)) == 1


def test_only_crashes_spend_attempts_and_the_last_ends_in_a_named_error(own_site, provider):
    site, api = own_site()
    # In one piece, since a kill can fall between two ticks of a later attempt.
    prompt, worker = provider.script(stream(*pieces(PARTIAL), Gate())), site.workers[0]
    chat = api.start(prompt).streamed(PARTIAL)
    signals = [*[signal.SIGKILL] * (ATTEMPTS - 1), signal.SIGTERM, signal.SIGINT, signal.SIGKILL]

    statuses = []
    for asked, number in enumerate(signals, 1):
        until(lambda asked=asked: len(provider.requests(prompt)) == asked)
        statuses.append(worker.stop(number))
        restart(site, worker)

    assert statuses == [-number if number == signal.SIGKILL else 0 for number in signals]
    assert ending(chat) == ("error", PARTIAL)
    assert f"its worker died {ATTEMPTS} times" in chat.answer["error"]
    assert len(provider.requests(prompt)) == len(signals)
    assert ending(chat.submit("again")) == ("completed", "echo: again")


@pytest.mark.only("cluster")
def test_a_paused_worker_that_wakes_writes_nothing_and_needs_no_beat(own_site, provider):
    site, api = own_site()
    stale, fresh = Gate(), Gate()
    prompt = provider.script(
        stream(*words(PARTIAL), stale, *words(" and stale words")), stream(*words(WHOLE), fresh)
    )
    chat = api.start(prompt).streamed(PARTIAL)
    paused = site.workers[0]
    site.beat.kill()

    paused.send(signal.SIGSTOP)
    site.add_worker()
    before = chat.streamed(WHOLE).thread, chat.messages
    stale.set()
    until(lambda: not provider.requests(prompt)[0]["open"])
    # It has a whole answer to read when it wakes, and once it has ended it has done all it will.
    assert paused.stop() == 0

    assert (chat.thread, chat.messages) == before
    fresh.set()
    assert ending(chat) == ("completed", WHOLE)
    assert ending(chat.submit("more")) == ("completed", "echo: more")
