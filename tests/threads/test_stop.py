from tests.providers.scripted import Reply
from tests.threads.engine.inside import answer, claim, messages, run, start, state, submit
from threads import operations


def test_b14_a_stop_closes_the_connection_and_keeps_the_partial_text(api, provider):
    prompt, _ = provider.pauses()
    chat = api.start(prompt).streamed("First part.")

    with chat.events() as events:
        next(events)
        assert chat.post("stop").status_code == 202
        _, acknowledged = next(events)

    provider.hung_up_on(prompt)
    thread, cell = chat.settled().thread, chat.answer
    assert acknowledged["requested_status"] == "cancelled"
    assert (thread["status"], thread["requested_status"]) == ("cancelled", None)
    assert (cell["status"], cell["verdict"], cell["error"]) == ("cancelled", None, None)
    assert cell["text"] == thread["summary"] == "First part."


def test_b14_a_stop_reaches_a_model_that_has_said_nothing(api, provider):
    prompt = provider.script(Reply(end="stall"))
    chat = api.start(prompt)
    provider.history(prompt)

    chat.post("stop")

    provider.hung_up_on(prompt)
    assert chat.settled().thread["summary"] == "Stopped before any answer."
    assert (chat.answer["status"], chat.answer["text"]) == ("cancelled", "")


def test_b15_queued_input_runs_after_a_stop(api, provider):
    prompt, _ = provider.pauses()
    chat = api.start(prompt).streamed("First part.").submit(api.name)

    chat.post("stop")

    assert chat.settled().texts == [prompt, "First part.", api.name, f"echo: {api.name}"]
    assert chat.thread["status"] == "idle"
    assert provider.history(api.name)[1] == ("assistant", "First part.")


def test_b15_with_nothing_queued_nothing_runs_until_the_next_message(api, provider):
    prompt, _ = provider.pauses()
    chat = api.start(prompt).streamed("First part.")

    chat.post("stop")

    assert (chat.settled().thread["status"], chat.thread["queued_at"]) == ("cancelled", None)
    assert chat.submit("two").settled().texts == [prompt, "First part.", "two", "echo: two"]
    assert len(provider.requests(prompt)) == 1


def test_a_stop_with_no_round_changes_nothing(api):
    chat = api.ask("one")
    before = chat.thread

    assert chat.post("stop").json() == before


def test_a_stop_before_the_claim_needs_no_worker(alice):
    thread = start(alice, "one")

    operations.stop_thread(alice, thread.path)

    assert (state(thread)["status"], claim()) == ("cancelled", None)
    assert [m["status"] for m in messages(thread)] == ["completed", "cancelled"]


def test_a_stop_before_the_claim_does_not_take_a_later_message_with_it(alice):
    thread = start(alice, "one")
    operations.stop_thread(alice, thread.path)

    submit(thread, "two")
    answer("Answered.")

    assert [m["text"] for m in messages(thread)] == ["one", "", "two", "Answered."]


def test_a_stop_whose_hint_was_lost_is_read_by_the_next_tick(alice):
    thread, running = start(alice, "one"), claim()
    operations.stop_thread(alice, thread.path)

    run(running, "Some", ...)

    assert (state(thread)["status"], messages(thread)[-1]["text"]) == ("cancelled", "Some")
