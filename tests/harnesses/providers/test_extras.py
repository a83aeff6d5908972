"""A program's settings reach each API in its own spelling, or end the run by name."""

import pytest

from harnesses.contract import End, Fault
from tests.harnesses.providers.runs import ask, last_body
from tests.harnesses.providers.test_quirks import refuses, statuses
from tests.providers.scripted import refusal

SCHEMA = {"type": "object", "properties": {}, "additionalProperties": False}
FORMAT = {"type": "json_schema", "json_schema": {"name": "nothing", "schema": SCHEMA}}
EXTRAS = {"top_p": 0.5, "tool_choice": "required", "response_format": FORMAT}
ONLY_RESPONSES = "Function tools with reasoning_effort are not supported. Use /v1/responses."


def test_anthropic_gets_them_and_does_not_think_against_them(anthropic):
    assert ask("Hi", extras=EXTRAS | {"stop": ["END"]}).end == End()

    [sent] = [request["body"] for request in anthropic.received]
    assert (sent["top_p"], sent["stop_sequences"], "thinking" in sent) == (0.5, ["END"], False)
    assert sent["tool_choice"] == {"type": "any"}
    assert sent["output_config"] == {"format": {"type": "json_schema", "schema": SCHEMA}}


@pytest.mark.parametrize(
    ("name", "value", "effort", "sent"),
    [
        ("seed", 1, None, []),
        ("response_format", {"type": "json_object"}, None, []),
        ("tool_choice", "required", "high", [400]),
    ],
)
def test_what_anthropic_cannot_take_is_named(anthropic, name, value, effort, sent):
    end = ask("Hi", extras={name: value}, effort=effort).end

    assert (end.fault, end.detail.split(".")[0]) == (Fault.NO_EXTRA, name)
    assert statuses(anthropic) == sent


def test_the_responses_api_gets_those_that_it_has(openai):
    refuses(openai, '"messages"', ONLY_RESPONSES)

    assert ask("Hi", extras=EXTRAS | {"verbosity": "low"}).end == End()
    assert ask("Hi", extras={"seed": 1}).end == End(Fault.NO_EXTRA, "seed.")

    sent = last_body(openai)
    assert (sent["top_p"], sent["tool_choice"]) == (0.5, "required")
    wanted = {"type": "json_schema", "name": "nothing", "schema": SCHEMA}
    assert sent["text"] == {"verbosity": "low", "format": wanted}


def test_tools_give_way_to_a_format_for_that_run_alone(openai):
    refuses(openai, '"tools"', "json mode cannot be combined with tool/function calling")
    run = ask("Hi", extras={"response_format": FORMAT})
    assert (run.end, last_body(openai)["response_format"]) == (End(), FORMAT)
    openai.quirk = lambda body: None

    assert ask("Hi").notices == []


@pytest.mark.parametrize(
    ("picks", "fault"),
    [
        ({"effort": "high", "temperature": 1}, None),
        ({"effort": "none"}, None),
        ({"effort": "minimal"}, Fault.NO_EFFORT),
        ({"effort": "low", "model": "budget"}, None),
        ({"effort": "low", "model": "budget", "max_tokens": 500}, Fault.NO_EFFORT),
        ({"effort": "low", "model": "plain"}, Fault.NO_EFFORT),
    ],
)
def test_an_effort_that_is_insisted_on_is_never_dropped(anthropic, picks, fault):
    ask("Hi")  # Which lists the models.
    anthropic.row.refresh_from_db()
    anthropic.row.models["plain"] = {"thinking": [], "efforts": []}
    anthropic.row.save()

    run = ask("Hi", insists=[Fault.NO_EFFORT, Fault.NO_TEMPERATURE], **picks)

    assert run.end == End(fault)


def test_reasoning_is_not_turned_off_behind_a_programs_back(openai):
    refuses(openai, '"messages"', ONLY_RESPONSES, unless='"reasoning_effort": "none"')
    chat = openai.quirk
    missing = refusal(404, "not_found", "No such route")
    openai.quirk = lambda body: missing if "input" in body else chat(body)

    assert ask("Hi", effort="high").end == End()
    assert ask("Hi", effort="high", insists=[Fault.NO_EFFORT]).end.fault is Fault.NO_EFFORT
