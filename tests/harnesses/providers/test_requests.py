"""What goes to a provider: settings, images, reasoning, and always a valid history."""

import json
import re

import pytest
from anthropic import Anthropic
from hypothesis import given, settings
from hypothesis import strategies as st
from openai import OpenAI

from harnesses.contract import End, Tool, ToolCall, ToolResult, Turn
from harnesses.providers.addresses import Address
from harnesses.providers.connection import _proxy_for
from tests.harnesses.providers.runs import FOUND, PICTURE, SEARCH, ask, connect, last_body
from tests.providers.scripted import call, delta, refusal, stream, tokens, words

DONE = stream(*words("Done."))
THINKS = stream(
    delta(reasoning_content="First \x00"),
    delta(reasoning_content="this."),
    *words("I look."),
    delta(redacted="hidden"),
    call(),
)

texts = st.sampled_from(["", " \n", "Hello", "Half \ud83d", "\x00"])
images = st.sampled_from([(), (PICTURE,)])
calls = st.builds(
    ToolCall,
    st.sampled_from(["", "call_0", "functions.search:0", "x" * 90]),
    st.sampled_from(["search", "", "web.fetch page", "9" * 200]),
    st.sampled_from(["{}", "", '{"a', "[1]", '{"a": NaN}', '{"a": 1e999}', '{"a": "\\ud83d"}']),
)
turns = st.builds(Turn, st.just("user"), texts, images=images) | st.builds(
    Turn,
    st.just("assistant"),
    texts,
    st.lists(st.tuples(calls, st.builds(ToolResult, st.booleans(), texts, images)), max_size=3),
    memo=st.sampled_from([None, {"session": "of another harness"}]),
)


def mistral(body):
    """The strictest of the OpenAI-compatible servers."""
    roles = " ".join(message["role"] for message in body["messages"])
    used = [entry for message in body["messages"] for entry in message.get("tool_calls", ())]
    assert len({entry["id"] for entry in used}) == len(used)
    for entry in used:
        assert re.fullmatch(r"[a-zA-Z0-9]{9}", entry["id"])
        assert re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", entry["function"]["name"])
        assert isinstance(json.loads(entry["function"]["arguments"]), dict)
    if "tool user" in roles:
        return refusal(400, "order", "Unexpected role 'user' after role 'tool'")
    if re.search("user user|assistant assistant|system assistant", roles):
        return refusal(400, "order", "Conversation roles must alternate user/assistant")


@settings(max_examples=40)
@given(st.lists(turns, max_size=6), st.booleans())
def test_any_history_is_taken(either, history, with_tools):
    either.quirk = mistral if either.row.api == "openai" else None
    last = [] if history and history[-1].calls else ["Go on"]

    assert ask(*history, *last, tools=[SEARCH] if with_tools else []).end == End()


def test_a_tool_with_an_odd_name_and_schema_is_offered_and_called(either):
    odd = Tool("9.web/fetch", "Fetches.", {"anyOf": [{"required": ["a"]}]})
    ask("Hi", tools=[odd])
    [offered] = last_body(either)["tools"]
    name = offered.get("function", offered)["name"]

    run = ask(f"case=tool name={name}", tools=[odd])

    assert re.fullmatch(r"_\w+", name)
    assert (run.turns[0].calls[0][0].name, run.text) == (odd.name, "result: Found.")


def test_images_of_a_user_and_of_a_result_are_sent(either):
    prompt = Turn("user", "case=tool name=search", images=[PICTURE])

    run = ask(prompt, result=ToolResult(True, "A chart.", [PICTURE]))

    assert (run.text, run.notices) == ("result: A chart.", [])
    assert json.dumps(last_body(either)).count(PICTURE.base64) == 2


def test_cached_tokens_are_counted(either):
    details = {"prompt_tokens_details": {"cached_tokens": 70, "cache_write_tokens": 20}}
    usage = {"choices": [], "usage": tokens(100, 5) | details}

    run = ask(either.script(stream(*words("Hi"), after=[usage])))

    kinds = ("input", "output", "cache_read", "cache_write")
    assert [run.count(f"{kind}_tokens") for kind in kinds] == [100, 5, 70, 20]


def test_openai_gets_the_settings(openai):
    ask("Hi", effort="low", temperature=0, max_tokens=50, model="anthropic/claude")

    wanted = {"reasoning_effort": "low", "temperature": 0, "max_tokens": 50}
    assert last_body(openai).items() >= (wanted | {"cache_control": {"type": "ephemeral"}}).items()


ADAPTIVE = {"type": "adaptive", "display": "summarized"}


@pytest.mark.parametrize(
    ("picks", "sent"),
    [
        ({}, {"thinking": ADAPTIVE}),
        ({"effort": "high"}, {"thinking": ADAPTIVE, "output_config": {"effort": "high"}}),
        ({"temperature": 1.5}, {"temperature": 1}),
        ({"max_tokens": 10**6}, {"max_tokens": 64_000}),
        ({"model": "budget"}, {}),
        ({"model": "budget", "effort": "low", "max_tokens": 500}, {"max_tokens": 500}),
        (
            {"model": "budget", "effort": "low", "temperature": 0},
            {"thinking": {"type": "enabled", "budget_tokens": 2048}},
        ),
    ],
)
def test_anthropic_gets_the_settings_that_its_model_takes(anthropic, picks, sent):
    assert ask("Hi", **picks).end == End()

    [body] = [request["body"] for request in anthropic.received]
    names = body.keys() & {"thinking", "output_config", "temperature", "max_tokens"}
    assert {name: body[name] for name in names} == {"max_tokens": 32_000} | sent
    assert "cache_control" in body["system"][-1]
    assert "cache_control" in body["messages"][-1]["content"][-1]


def test_signed_thinking_returns_intact_and_only_to_its_own_model(anthropic):
    prompt = anthropic.script(THINKS, DONE)
    picks = {"model": "budget", "effort": "low"}

    def sent():
        return [block["type"] for block in last_body(anthropic)["messages"][1]["content"]]

    [step] = ask(prompt, **picks).turns
    assert sent() == ["thinking", "text", "redacted_thinking", "tool_use"]
    resumed = ask(prompt, step, **picks)
    assert (resumed.end, sent()[0], "thinking" in last_body(anthropic)) == (End(), "thinking", True)
    ask(prompt, step, model="scripted")
    assert sent() == ["text", "tool_use"]
    ask(prompt, step, Turn("assistant", "Done."), "More", **picks)
    assert sent() == ["text", "tool_use"]
    assert {request["status"] for request in anthropic.received} == {200}


def test_a_loop_that_began_unsigned_goes_on_without_a_budget(anthropic):
    step = Turn("assistant", "", [(ToolCall("a", "search", "{}"), FOUND)])

    assert ask("Hi", step, model="budget", effort="high").end == End()
    assert [request["status"] for request in anthropic.received] == [200]


def test_reasoning_returns_to_the_compatible_server_that_gave_it(openai, start_server):
    def detail(**fields):
        return delta(reasoning_details=[{"type": "reasoning.text", "index": 0} | fields])

    sealed = {"type": "reasoning.encrypted", "index": 0, "data": "abc"}
    signature = {"google": {"thought_signature": "xyz"}}
    frames = [delta(reasoning_content="Hm. "), detail(text="Let"), detail(text=" me")]
    frames += [detail(text="", signature="s"), delta(reasoning_details=[sealed])]
    prompt = openai.script(stream(*frames, call(extra_content=signature)), DONE)
    other = connect(start_server(), "openai", "other")

    run = ask(prompt)
    ask("Hi", *run.turns, model="other::scripted")

    whole = {"type": "reasoning.text", "index": 0, "text": "Let me", "signature": "s"}
    step = last_body(openai)["messages"][2]
    assert (run.reasoning, step["reasoning_content"]) == ("Hm. Let me", "Hm. ")
    assert step["reasoning_details"] == [whole, sealed]
    assert step["tool_calls"][0]["extra_content"] == signature
    assert step["tool_calls"][0]["id"] == run.turns[0].calls[0][0].id
    assert not re.search("reasoning|signature", json.dumps(last_body(other)))


def test_calls_are_told_apart_without_ids_and_with_parsed_arguments(openai):
    frames = call(id=None), call({"query": "b"}, id=None), call(id="same", index=1)

    [step] = ask(openai.script(stream(*frames, call(id="same", index=2)), DONE)).turns

    queries = [json.loads(made.arguments)["query"] for made, _ in step.calls]
    assert queries == ["roadmap", "b", "roadmap", "roadmap"]
    assert len({made.id for made, _ in step.calls}) == 4


def test_mistrals_lists_of_parts_are_read(openai):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}

    run = ask(openai.script(stream(delta(content=[thought, {"type": "text", "text": "Yes."}]))))

    assert (run.reasoning, run.text) == ("Hm.", "Yes.")


DEPLOYED = "/openai/deployments/mine/chat/completions?api-version=2024-10-21"


@pytest.mark.parametrize(
    ("entered", "called", "header"),
    [
        ("?api-version=2024-10-21", DEPLOYED, "api-key"),
        ("/openai/deployments/mine?api-version=2024-10-21", DEPLOYED, "api-key"),
        ("/openai/v1", "/openai/v1/chat/completions", "Authorization"),
        (
            "/openai/v1?api-version=v1",
            "/openai/v1/chat/completions?api-version=v1",
            "Authorization",
        ),
    ],
)
def test_each_form_of_azures_address_works(start_server, entered, called, header):
    server = start_server("mine")
    connect(server, "openai", base_url=server.anthropic_url + entered, default_model="")

    assert ask("Hi").text == "echo: Hi"
    assert server.received[0]["url"] == called
    assert server.received[0]["headers"][header].endswith("sk-of-the-site")


def test_a_failed_tool_can_show_an_image(either):
    run = ask(either.script(stream(call()), DONE), result=ToolResult(False, "Error.", [PICTURE]))

    assert (run.end, run.notices) == (End(), [])
    assert PICTURE.base64 in str(last_body(either))


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_request_is_addressed_and_signed_as_the_makers_sdk_does_it(start_server, api):
    server = connect(start_server(), api)
    ask("Hi")
    sdk = {"openai": OpenAI, "anthropic": Anthropic}[api]
    with sdk(base_url=server.row.base_url, api_key="sk-of-the-site") as client:
        resource = client.messages if api == "anthropic" else client.chat.completions
        resource.create(
            model="scripted", max_tokens=9, messages=[{"role": "user", "content": "Hi"}]
        )

    names = {"authorization", "x-api-key", "anthropic-version", "content-type", "accept"}
    ours, theirs = (
        (sent["url"], {k.lower(): v for k, v in sent["headers"].items() if k.lower() in names})
        for sent in server.received
    )
    assert ours == theirs


def test_a_login_in_the_address_is_for_a_proxy_in_front(start_server):
    server = start_server()
    connect(server, "openai", base_url=server.url.replace("//", "//ann:p%40ss@"))

    assert ask("Hi").text == "echo: Hi"
    assert server.received[0]["headers"]["Authorization"] == "Basic YW5uOnBAc3M="


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_the_environments_proxy_is_used_unless_the_host_is_exempt(
    start_server, monkeypatch, scheme
):
    proxy, provider = start_server(), connect(start_server(), "openai")
    monkeypatch.setenv("http_proxy", proxy.anthropic_url.replace("http://", scheme))
    for exempt in ("other.test", "127.0.0.1"):
        monkeypatch.setenv("no_proxy", exempt)
        assert ask("Hi").text == "echo: Hi"

    assert (len(proxy.received), len(provider.received)) == (1, 1)


@pytest.mark.parametrize(
    ("entry", "exempt", "other"),
    [
        ("::1", "[::1]", "[::2]"),
        ("fd00::/8", "[fd12::1]", "[fe80::1]"),
        ("10.0.0.0/8", "10.2.3.4", "11.2.3.4"),
        ("corp.test", "llm.corp.test", "megacorp.test"),
        ("*.Corp.test", "llm.corp.test", "megacorp.test"),
        ("*", "llm.test", None),
    ],
)
def test_each_usual_form_exempts_from_the_proxy(monkeypatch, entry, exempt, other):
    monkeypatch.setenv("http_proxy", "http://proxy.test:3128")
    monkeypatch.setenv("no_proxy", f"localhost, {entry}")

    found = [_proxy_for(Address("openai", f"http://{host}:80/v1")) for host in (exempt, other)]

    assert found == [None, other and "http://proxy.test:3128"]
