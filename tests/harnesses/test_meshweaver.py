import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.rig.processes import free_port, until
from bench.rig.site import Site
from harnesses.contract import Reasoning, Text
from harnesses.providers.wires.think_tags import ThinkTags
from tests.clients import Api
from tests.providers.scripted import (
    CASES,
    DONE,
    Reply,
    call,
    delta,
    pieces,
    refusal,
    stream,
    tokens,
)


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"stall"}))
def test_each_scripted_case_ends_as_it_should(api, provider, name):
    prompt, expect = f"case={name} {api.name}", CASES[name].expect

    answer = api.ask(prompt).answer

    assert answer["status"] == expect.status
    assert bool(answer["error"]) == (expect.status == "error")
    assert answer["text"] in (expect.text, *expect.also_accept)
    assert answer["reasoning"] == (expect.reasoning or "")
    assert len(answer["tool_calls"]) == expect.tool_calls
    assert len(provider.requests(prompt)) <= (expect.max_requests or 3)
    if expect.usage:
        assert tokens(answer["input_tokens"], answer["output_tokens"]) == expect.usage


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (refusal(401, "invalid_api_key", "Incorrect API key: sk-12"), "refused the API key"),
        (refusal(402, "payment", "Add credits"), "out of credit"),
        (refusal(429, "insufficient_quota", "Check your plan"), "out of credit"),
        (refusal(404, "model_not_found", "No model gpt-9"), "No model gpt-9"),
        (refusal(400, "context_length_exceeded", "Too many"), "too long for the model"),
        (refusal(400, "bad", "Unknown \x00parameter"), "rejected the request. Unknown"),
        (refusal(429, "rate_limit_exceeded", "Request too large: TPM"), "context. Request too"),
        (stream(*pieces("Half"), finish="MAX_TOKENS"), "token limit"),
        (stream(*pieces("Half"), finish="sensitive"), "gave this reason: sensitive"),
        (stream(*pieces("Let me look"), finish="tool_calls"), "gave this reason: tool_calls"),
        (CASES["html_502"].reply, "unavailable. (HTTP 502)"),
        (CASES["stream_error"].reply, "Provider disconnected"),
        (Reply([*pieces("Half"), b"data: {broken\n\n", delta("stop"), DONE]), "was cut"),
        (Reply(body="<html>A login page</html>"), "empty reply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named_and_the_question_kept(api, provider, reply, words):
    prompt = provider.script(reply)

    question, answer = api.ask(prompt).messages

    assert (question["text"], answer["status"]) == (prompt, "error")
    assert words in answer["error"]
    assert "sk-" not in answer["error"]


def test_a_provider_that_is_down_is_named(own_site):
    _, api = own_site(OPENAI_BASE_URL=f"http://127.0.0.1:{free_port()}/v1")

    question, answer = api.ask("Anyone there?").messages

    assert question["text"] == "Anyone there?"
    assert answer["error"] == "The provider could not be reached. It may be down."


def test_an_emoji_split_into_two_escaped_halves_is_joined(api, provider):
    halves = [b"data: %s\n\n" % json.dumps(d).encode() for d in pieces("Go \ud83d", "\ude80")]

    assert api.ask(provider.script(stream(*halves))).answer["text"] == "Go 🚀"


def test_done_ends_the_answer_even_if_the_connection_stays_open(api, provider):
    prompt = provider.script(Reply(stream(*pieces("All.")).frames, end="stall"))

    assert api.ask(prompt).answer["status"] == "completed"


def test_turns_are_joined_for_a_template_whose_roles_must_alternate(api, provider):
    strict = refusal(400, "template", "Conversation roles must alternate user/assistant")
    prompt = provider.script(strict, stream(*pieces("Fine.")))
    # A model of its own, since the site remembers this of it.
    chat = api.ask("", attachments=[api.name], agent="Nobody", model="alternating")

    assert chat.submit(prompt, agent="Assistant").settled().answer["text"] == "Fine."
    [(role, text)] = provider.history(prompt)
    assert (role, text.startswith("<node"), text.endswith(prompt)) == ("user", True, True)


def test_more_than_a_hundred_answers_stream_at_once(own_site, provider):
    (_, api), (prompt, gate) = own_site(), provider.pauses()

    for _ in range(110):
        api.start(prompt)

    assert until(lambda: sum(r["open"] for r in provider.requests(prompt)) == 110)
    gate.set()


def test_running_usage_totals_are_counted_once(api, provider):
    chunks = [delta(content="a") | {"usage": tokens(7, count)} for count in (1, 2, 3)]

    answer = api.ask(provider.script(stream(*chunks))).answer

    assert (answer["input_tokens"], answer["output_tokens"]) == (7, 3)


@given(st.data())
@pytest.mark.parametrize(
    ("written", "reasoning", "answer"),
    [
        ("\n<think>Is a < b?</think>\n\nYes.", "Is a < b?", "Yes."),
        ("Use <think> and </think> tags.", "", "Use <think> and </think> tags."),
        ("<think>Cut off at </thi", "Cut off at </thi", ""),
        ("<thin", "", "<thin"),
    ],
)
def test_think_tags_are_found_wherever_the_chunks_split(written, reasoning, answer, data):
    cuts = sorted(data.draw(st.sets(st.integers(1, len(written) - 1))))
    tags, bounds = ThinkTags(), zip([0, *cuts], [*cuts, None], strict=True)

    events = [event for a, b in bounds for event in tags.split(written[a:b])] + tags.rest()

    assert "".join(e.text for e in events if isinstance(e, Reasoning)) == reasoning
    assert "".join(e.text for e in events if isinstance(e, Text)) == answer


@pytest.fixture(scope="module")
def claude_api(mode, provider):
    with (
        Site(mode, {"ANTHROPIC_BASE_URL": provider.anthropic_url}) as site,
        Api(site.url, site.accounts(1)[0]) as client,
    ):
        yield client


def test_a_round_through_anthropics_api_thinks_calls_and_outlasts_a_cut(claude_api, provider):
    step = stream(delta(reasoning_content="Hm."), call())
    prompt = provider.script(step, CASES["cut"].reply, stream(*pieces("Done.")))

    chat = claude_api.ask(prompt)

    answer = chat.answer
    assert (answer["status"], answer["text"], answer["reasoning"]) == ("completed", "Done.", "Hm.")
    assert [made["status"] for made in answer["tool_calls"]] == ["success"]
    assert provider.requests(prompt)[-1]["body"]["messages"][1]["content"][0]["thinking"] == "Hm."
    assert chat.submit("More").settled().answer["text"] == "echo: More"
    assert {r["status"] for r in provider.requests(prompt)} == {200}
