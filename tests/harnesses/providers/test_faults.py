"""Faults are named, and the passing ones tried again, in both APIs."""

from dataclasses import replace

import pytest

from harnesses.contract import End, Fault, Working
from tests.harnesses.providers.runs import ask, connect, last_body
from tests.providers.scripted import (
    ANSWER,
    CASES,
    PARTIAL,
    WRONG_KEY,
    Reply,
    call,
    delta,
    refusal,
    stream,
    tokens,
    words,
)

GOOD = stream(*words(ANSWER))
OVERLOADED = {"error": {"type": "overloaded_error", "message": "Overloaded"}}


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"stall", "tool_silence"}))
def test_each_scripted_case_ends_as_it_should_through_anthropics_api(anthropic, name):
    expect, run = CASES[name].expect, ask(f"case={name}")

    assert (run.end.fault is None) == (expect.status == "completed")
    assert run.text in (expect.text, *expect.also_accept)
    assert run.reasoning == (expect.reasoning or "")
    assert sum(len(turn.calls) for turn in run.turns) == expect.tool_calls
    assert len(anthropic.received) <= (expect.max_requests or 3)
    if expect.usage:
        assert tokens(run.count("input_tokens"), run.count("output_tokens")) == expect.usage


@pytest.mark.parametrize(
    "fault",
    [
        refusal(529, "overloaded", "Overloaded"),
        Reply([delta(reasoning_content="Hm."), *words(PARTIAL)]),
        Reply(words(PARTIAL), end="drop"),
        Reply([*words(PARTIAL), OVERLOADED]),
        Reply([*words(PARTIAL), call('{"query')]),
        Reply(),
    ],
    ids=["529", "cut", "dropped", "overloaded", "in a call", "empty"],
)
def test_a_passing_fault_is_retried_and_doubles_nothing(either, fault):
    run = ask(either.script(stream(*words("I look."), call()), fault, fault, GOOD))

    assert (run.text, run.reasoning, run.end) == (f"I look.{ANSWER}", "", End())
    assert len(run.turns) == 1


def test_text_stays_when_the_later_tries_give_none(either):
    run = ask(either.script(CASES["cut"].reply, CASES["html_502"].reply))

    assert (run.text, run.end.fault, len(either.received)) == (PARTIAL, Fault.UNAVAILABLE, 3)


def test_a_try_that_only_calls_takes_back_the_failed_ones_text(either):
    run = ask(either.script(CASES["cut"].reply, stream(call()), GOOD))

    assert (run.text, Working() in run.events) == (ANSWER, True)
    assert PARTIAL not in str(last_body(either))


@pytest.mark.parametrize(
    ("status", "said", "fault"),
    [
        (400, "API key not valid. Please pass a valid API key.", Fault.BAD_KEY),
        (400, "Your credit balance is too low to access the API.", Fault.NO_CREDIT),
        (400, "prompt is too long: 210000 tokens > 200000 maximum", Fault.CONTEXT_TOO_LONG),
        (400, "The input token count (9) exceeds the maximum (8).", Fault.CONTEXT_TOO_LONG),
        (413, "Request exceeds the maximum allowed number of bytes.", Fault.CONTEXT_TOO_LONG),
        (400, "x/y is not a valid model ID", Fault.MODEL_MISSING),
        (400, "Output blocked by content filtering policy", Fault.FILTERED),
        (403, "Not in your region, sk-of-the-site", Fault.REJECTED),
    ],
)
def test_a_lasting_fault_is_named_at_once(either, status, said, fault):
    run = ask(either.script(refusal(status, "code", said)))

    assert (run.end.fault, len(either.received)) == (fault, 1)
    assert "sk-" not in run.end.detail


def test_a_fault_inside_a_stream_is_named_too(either):
    too_long = {"error": {"type": "invalid_request_error", "message": "prompt is too long"}}

    assert ask(either.script(Reply([too_long]))).end.fault is Fault.CONTEXT_TOO_LONG
    assert ask(either.script(stream(finish="content_filter"))).end.fault is Fault.FILTERED
    assert len(either.received) == 2


@pytest.mark.parametrize(
    "fields",
    [
        {"headers": {"Retry-After": "42"}},
        {"headers": {"retry-after-ms": "42000"}},
        {"body": [{"error": {"message": "Quota", "details": [{"retryDelay": "42s"}]}}]},
    ],
)
def test_a_long_wait_for_a_limit_is_left_to_the_engine(either, fields):
    run = ask(either.script(replace(refusal(429, "slow", "Slow down."), **fields)))

    assert (run.end.fault, run.end.retry_after, len(either.received)) == (Fault.RATE_LIMIT, 42, 1)


def test_a_wrong_key_is_named(either):
    either.row.key = WRONG_KEY
    either.row.save()

    assert ask("Hi").end == End(Fault.BAD_KEY)


@pytest.mark.parametrize(
    ("api", "path"), [("openai", "chat/completions"), ("anthropic", "messages")]
)
def test_a_redirect_is_not_followed(start_server, api, path):
    first, other = connect(start_server(), api), start_server()
    first.quirk = lambda _: Reply(body="", status=307, headers={"Location": f"{other.url}/{path}"})

    assert (ask("Hi").end.fault, other.received) == (Fault.REDIRECTED, [])


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (stream(*words("Half"), delta("length")), Fault.TOKEN_LIMIT),
        (Reply([delta("stop", reasoning_content="Hm."), *words("Half")]), Fault.CUT_STREAM),
    ],
)
def test_a_stop_that_a_proxy_adds_hides_no_fault(openai, reply, fault):
    run = ask(openai.script(reply))

    assert (run.text, run.end.fault) == ("Half", fault)
