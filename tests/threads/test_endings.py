"""What a round says of itself, by how it ended."""

import pytest

from harnesses.contract import End, Fault, Step, ToolCall, ToolResult, Usage
from nodes.live.changes import Append
from tests.providers.scripted import PARTIAL, Gate, call, refusal, stream, tokens, words
from tests.threads.engine.inside import answer, claim, crash, messages, run, start, state
from threads import operations
from threads.changes.edits import Fenced, under_lease
from threads.engine import journal, settling, ticks
from threads.engine.outcome import Ending

SEARCH, GET = ToolCall("a", "search", "{}"), ToolCall("b", "get", "{}")


def assert_failed(chat, text, named, verdict=None):
    thread, cell = chat.thread, chat.answer
    assert (cell["status"], cell["text"], cell["verdict"]) == ("error", text, verdict)
    assert named in cell["error"]
    assert (thread["status"], thread["summary"]) == ("idle", f"Error: {cell['error']}")
    assert (thread["pending"], thread["retry_at"]) == ([], None)


@pytest.mark.parametrize(
    ("case", "text", "named", "verdict"),
    [
        ("empty", "", "empty reply", "no_output"),
        ("cut", PARTIAL, "stream was cut", None),
        ("length", PARTIAL, "token limit", None),
    ],
)
def test_an_unfinished_answer_is_named_and_its_text_kept(api, case, text, named, verdict):
    assert_failed(api.ask(f"case={case}"), text, named, verdict)


def test_a_filtered_answer_is_named_and_its_text_kept(api, provider):
    prompt = provider.script(stream(*words(PARTIAL), finish="content_filter"))

    assert_failed(api.ask(prompt), PARTIAL, "content filter")


def test_a_clean_end_with_no_text_is_no_output(api, provider):
    assert_failed(api.ask(provider.script(stream())), "", "without writing", "no_output")


@pytest.mark.parametrize(
    ("case", "named"), [("dropped", "stream was cut"), ("stream_error", "Provider disconnected")]
)
def test_b17_a_stream_that_breaks_settles_the_thread(api, case, named):
    chat = api.ask(f"case={case}")

    assert_failed(chat, PARTIAL, named)
    assert chat.submit("two").settled().answer["status"] == "completed"


def test_b17_a_harness_that_raises_settles_the_thread(alice):
    thread = start(alice, "one")

    answer("Some", KeyError("private detail"))

    cell = messages(thread)[-1]
    assert (cell["status"], cell["text"], state(thread)["status"]) == ("error", "Some", "idle")
    assert cell["error"] == "The round failed on the server (KeyError)."


def test_a_harness_that_stops_without_an_end_has_not_answered(alice):
    thread = start(alice, "one")

    run(claim(), "Looks complete.")

    assert "stream was cut" in messages(thread)[-1]["error"]


def test_b20_a_call_with_no_result_is_failed_and_named(alice):
    thread = start(alice, "one")

    lease = claim().lease
    _, second = journal.record_step(*lease, Step([SEARCH, GET]), [], {})
    with under_lease(*lease) as edit:
        journal.finish(edit, second.pk, ToolResult(True, "Found."))

    settling.settle(*lease, Ending(), [], {})

    cell = messages(thread)[-1]
    assert (cell["status"], cell["verdict"]) == ("error", "tool_call_unfinished")
    calls = [(c["name"], c["status"], c["result"]) for c in cell["tool_calls"]]
    assert calls == [("search", "failed", None), ("get", "success", "Found.")]
    assert state(thread)["summary"] == "Error: 1 tool call did not return: search."


def test_b21_no_text_after_a_tool_result_is_an_error_that_keeps_earlier_text(api, provider):
    prompt = provider.script(stream(*words("Let me look."), call(), finish="tool_calls"), stream())

    assert_failed(api.ask(prompt), "Let me look.", "after its last tool call", "no_final_answer")


def test_b22_a_failed_tool_alone_does_not_fail_the_round(api):
    cell = api.ask("case=tool name=no_such_tool").answer

    assert (cell["status"], cell["verdict"]) == ("completed", "answered")
    assert [(c["name"], c["status"]) for c in cell["tool_calls"]] == [("no_such_tool", "failed")]


@pytest.mark.parametrize(
    ("finish", "status"), [("stop", "completed"), ("length", "error"), (None, "cancelled")]
)
def test_b24_tokens_count_under_the_model_that_ran(api, provider, finish, status):
    usage = {"choices": [], "usage": tokens(12, 4)}
    prompt = provider.script(
        stream(call(), usage, finish="tool_calls"),
        stream(usage, *words(PARTIAL), *([] if finish else [Gate()]), finish=finish),
    )
    chat = api.start(prompt, model="an-alias")

    if not finish:
        chat.streamed(PARTIAL).post("stop")

    cell = chat.settled().answer
    assert (cell["status"], cell["model"]) == (status, "scripted")
    assert (cell["input_tokens"], cell["output_tokens"]) == (24, 8)


def test_a_recovered_round_asks_for_the_picked_model_and_not_the_reported_one(alice):
    thread = start(alice, "one", model="my-deployment")
    step = Usage("base-model", 5, 1), Step([SEARCH])
    run(claim(), *step, lambda round: round.obey(None), ...)
    crash()

    task = answer(Usage("base-model", 7, 2), "Done.")

    cell = messages(thread)[-1]
    assert task.model == "my-deployment"
    assert (cell["model"], cell["input_tokens"], cell["output_tokens"]) == ("base-model", 12, 3)


def test_b25_the_cell_names_the_unusable_model_and_the_one_that_answered(api, provider):
    prompt = provider.script(
        refusal(404, "model_not_found", "No such model."), stream(*words("Hi"))
    )

    answer = api.ask(prompt, model="old").answer

    assert (answer["status"], answer["model"]) == ("completed", "scripted")
    assert "old is not available, so scripted" in answer["notice"]


def test_a_chat_never_goes_to_another_provider_than_was_picked(api, provider):
    answer = api.ask(api.name, model="removed::old").answer

    assert ("removed::old" in answer["error"], provider.requests(api.name)) == (True, [])


def test_b25_with_no_usable_model_there_is_a_clear_error(api, provider):
    prompt = provider.script(refusal(404, "model_not_found", "The model `gone` does not exist."))

    chat = api.ask(prompt, model="gone")

    assert_failed(chat, "", "does not know this model")
    assert [r["body"]["model"] for r in provider.requests(prompt)] == ["gone", "scripted"]


@pytest.mark.parametrize("ending", [End(), End(Fault.CUT_STREAM)])
def test_a_late_write_cannot_change_an_ended_round(alice, ending):
    thread, ended = start(alice, "one"), claim()
    run(ended, "Text.", ending)
    before = state(thread), messages(thread)

    assert ticks.store({ended.lease: [Append(ended.cell.message_id, "text", 0, "Late.")]}) == {}
    with pytest.raises(Fenced):
        journal.record_step(*ended.lease, Step([SEARCH]), [], {})
    with pytest.raises(Fenced):
        settling.settle(*ended.lease, Ending(stopped=True), [], {})
    operations.stop_thread(alice, thread.path)

    assert (state(thread), messages(thread)) == before


def test_the_summary_block_becomes_the_summary_and_the_preview(api, provider):
    chat = api.ask(provider.says("A long answer.\n<summary>In short.</summary>"))

    assert chat.thread["summary"] == api.notifications[0]["preview"] == "In short."


def test_each_ended_round_notifies_its_owner_once(api, provider, stranger):
    chat = api.ask("word " * 100, name="Plan").submit("case=cut").settled()
    chat.submit(provider.pauses()[0]).streamed("First part.").post("stop")
    chat.settled()

    stopped, cut, ready = api.notifications

    assert [(n["title"], n["succeeded"]) for n in (ready, cut, stopped)] == [
        ("“Plan” is ready", True),
        ("“Plan” did not complete", False),
        ("“Plan” did not complete", False),
    ]
    assert (ready["thread"], ready["url"]) == (chat.path, chat.thread["url"])
    assert len(ready["preview"]) == 120
    assert cut["preview"].startswith("Error: ")
    assert stranger.notifications == []
