"""A server that refuses part of a request still answers. The refusals are real ones' words."""

import json
from unittest import mock

import pytest

from harnesses.contract import End, Fault, Task, Tool, ToolCall, Turn
from harnesses.providers import quirks, tidying
from tests.harnesses.providers.runs import FOUND, PICTURE, ask, last_body
from tests.providers.scripted import call, delta, refusal, stream, words

STEP = Turn("assistant", "", [(ToolCall("a", "search", "{}"), FOUND)])
SHOWN = Turn("user", "Look", images=[PICTURE])


def refuses(server, part, said, status=400, unless=None):
    def quirk(body):
        sent = json.dumps(body)
        if part in sent and not (unless and unless in sent):
            return refusal(status, "refused", said)

    server.quirk = quirk


def statuses(server):
    return [request["status"] for request in server.received]


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (400, "registry.ollama.ai/library/gemma3:4b does not support tools"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'),
        (404, "No endpoints found that support tool use."),
        (500, "tools param requires --jinja flag"),
        (400, "Function calling is not enabled for models/gemma-3-27b-it"),
        (400, "`tool calling` is not supported with this model"),
        (400, "Unrecognized request argument supplied: tools"),
    ],
)
def test_a_model_without_tools_chats_and_is_not_offered_them_again(openai, status, said):
    refuses(openai, '"tool', said, status)

    runs = [ask("Find it", STEP, "Hi") for _ in range(2)]

    for run in runs:
        assert (run.text, "cannot use tools" in run.notices[0]) == ("echo: Hi", True)
    assert statuses(openai) == [status, 200, 200]
    assert "Found." in json.dumps(last_body(openai))


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
        (400, "qwen is not a multimodal model"),
        (400, "unknown variant `image_url`, expected `text`"),
    ],
)
def test_a_model_without_sight_answers_and_the_user_is_told(either, status, said):
    refuses(either, PICTURE.base64, said, status)

    for _ in range(2):
        [notice] = ask(SHOWN).notices
        assert "could not read the images" in notice
    assert statuses(either) == [status, 200] * 2
    assert "An image was left out" in json.dumps(last_body(either))
    assert ask("No image").notices == []


def test_tools_go_only_for_the_user_who_was_refused_and_not_for_long(openai, monkeypatch):
    def refused_once(user_id):
        refuses(openai, '"tools"', "No endpoints found that support tool use.", 404)
        assert ask("Hi", user_id=user_id).notices
        openai.quirk = None

    refused_once(1)
    assert ask("Hi", user_id=2).notices == []
    monkeypatch.setattr(quirks, "USER_SECONDS", 0)
    refused_once(2)
    assert ask("Hi", user_id=2).notices == []


@pytest.mark.parametrize("said", ["Could not process image", "Image size is not supported"])
def test_one_bad_image_blinds_no_other_chat(either, said):
    refuses(either, PICTURE.base64, said)
    assert len(ask(SHOWN).notices) == 1
    either.quirk = None

    assert ask(SHOWN).notices == []
    assert PICTURE.base64 in json.dumps(last_body(either))


def test_a_busy_server_is_asked_the_same_again(openai):
    busy = refusal(503, "overloaded", "flash-image-thinking is overloaded.")

    run = ask(SHOWN, openai.script(busy, stream(*words("Seen."))), effort="low")

    assert (run.text, run.notices) == ("Seen.", [])
    assert openai.received[0]["body"] == last_body(openai)


@pytest.mark.parametrize("picks", [{"temperature": 1.5}, {"temperature": 0, "effort": "high"}])
def test_a_temperature_that_is_insisted_on_is_neither_capped_nor_dropped(anthropic, picks):
    run = ask("Hi", insists=[Fault.NO_TEMPERATURE], **picks)

    assert (run.end, statuses(anthropic)) == (End(Fault.NO_TEMPERATURE), [])


def test_calls_that_all_have_one_id_cost_two_digests_each():
    task = Task(0, "", [STEP] * 500)

    with mock.patch.object(tidying, "_digest", wraps=tidying._digest) as digest:
        sent = tidying.tidy(task, "", set()).history

    assert len({call.id for turn in sent for call, _result in turn.calls}) == 500
    assert digest.call_count <= 1000


def test_a_guess_that_did_not_help_is_not_kept(openai):
    refuses(openai, '"temperature"', "Bad temperature, in: {'text': 'I do not support tools'}")

    assert ask("Hi", temperature=9).notices == [
        "This model does not take your temperature, and used another."
    ]
    assert "tools" in last_body(openai)


@pytest.mark.parametrize(
    ("part", "said", "unless"),
    [
        ('"system"', "System role not supported", None),
        ("stream_options", "Unrecognized request argument supplied: stream_options", None),
        (
            '"max_tokens',
            "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
            None,
        ),
        ("tool_calls", "Function call is missing a thought_signature", "skip_thought_signature"),
        ("tool_calls", "The `reasoning_content` must be passed back", '"reasoning_content": " "'),
        ("$ref", "Unknown name at 'tools[0].function_declarations[0].parameters'", None),
    ],
)
def test_a_request_is_mended_and_keeps_its_tools(openai, part, said, unless):
    refuses(openai, part, said, unless=unless)
    tool = Tool("search", "Finds.", {"properties": {"query": {"$ref": "#/$defs/Query"}}})

    run = ask("Hi", STEP, tools=[tool], effort="low", temperature=0.2, max_tokens=99999)

    assert (run.end, run.notices, statuses(openai)) == (End(), [], [400, 200])
    assert ("Be brief." in json.dumps(last_body(openai)), len(last_body(openai)["tools"])) == (
        True,
        1,
    )


@pytest.mark.parametrize(
    ("part", "said", "setting"),
    [
        ('"max_tokens', "max_tokens is too large: 99999.", "your token limit"),
        ('"temperature', "Unsupported value: 'temperature' does not support 0.2", "temperature"),
        ("reasoning_effort", '"llama3" does not support thinking', "the picked effort"),
    ],
)
def test_a_refused_setting_is_left_out_and_the_answer_says_so(openai, part, said, setting):
    refuses(openai, part, said)

    run = ask("Hi", effort="low", temperature=0.2, max_tokens=99999)

    [notice] = run.notices
    assert (run.end, setting in notice, statuses(openai)) == (End(), True, [400, 200])
    assert "Be brief." in json.dumps(last_body(openai))
    assert len(last_body(openai)["tools"]) == 1


def test_a_signature_that_no_longer_holds_is_left_out(anthropic):
    step = stream(delta(reasoning_content="Hm."), call())
    refuses(anthropic, '"signature"', "Invalid `signature` in `thinking` block.")

    run = ask(anthropic.script(step, stream(*words("Done."))), model="budget", effort="low")

    assert (run.text, statuses(anthropic)) == ("Done.", [200, 400, 200])


ELSEWHERE = (
    "Function tools with reasoning_effort are not supported for gpt in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
)


def test_a_model_that_reasons_with_tools_only_in_the_responses_api_is_asked_there(openai):
    refuses(openai, '"messages"', ELSEWHERE)
    step = stream(delta(reasoning_content="Hm."), call())
    prompt = openai.script(step, stream(*words("Done.")), stream(*words("Half"), finish="length"))

    run = ask(SHOWN, prompt, effort="high")

    body = last_body(openai)
    *_, thought, made, result = body["input"]
    assert (run.text, run.reasoning, run.end, run.count("input_tokens")) == (
        "Done.",
        "Hm.",
        End(),
        18,
    )
    assert (body["reasoning"]["effort"], body["store"]) == ("high", False)
    assert (thought["encrypted_content"], made["name"], result["output"]) == (
        ".mH",
        "search",
        "Found.",
    )
    assert ask(prompt).end.fault is Fault.TOKEN_LIMIT
    assert statuses(openai) == [400, 200, 200, 200]


def test_behind_a_gateway_without_that_api_it_keeps_its_tools(openai):
    def gateway(body):
        if "input" in body:
            return refusal(404, "no_route", "Not found")
        return None if body.get("reasoning_effort") == "none" else refusal(400, "no", ELSEWHERE)

    openai.quirk = gateway

    assert (ask("Hi").text, "tools" in last_body(openai)) == ("echo: Hi", True)
