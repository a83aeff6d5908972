"""The official client against a running site."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from urllib.parse import unquote

import openai
import pydantic
import pytest
from PIL import Image

from bench.rig.processes import until
from tests.clients import Chat, read_only_token
from tests.providers.scripted import ANSWER, PARTIAL, THOUGHT, Gate, Reply, refusal, stream, words
from tests.providers.server import DAILY_LIMIT
from tests.threads.tools.steps import DONE, calling, step, text_of
from tests.threads.transfer.exports import bring, unpacked

WEATHER = {"name": "weather", "parameters": {"type": "object", "properties": {"city": {}}}}
TOOLS = [{"type": "function", "function": WEATHER}]
CLOCK = {"type": "function", "function": {"name": "clock"}}


def client_of(api, token=None):
    return openai.OpenAI(base_url=f"{api.url}/v1", api_key=token or api.account.token, timeout=30)


@pytest.fixture
def client(api):
    with client_of(api) as opened:
        yield opened


def user(text):
    return {"role": "user", "content": text}


def ask(client, text, *more, model="Assistant", **options):
    return client.chat.completions.create(model=model, messages=[user(text), *more], **options)


def chat_of(api, response):
    return Chat(api, unquote(response.headers["X-Thread-Path"]))


def creating(path):
    return "create", {"path": path, "content": {"text": "Once"}}


def test_the_agents_are_the_models(api, client, stranger):
    own = f"{api.name}/Poet"
    api.put(f"/nodes/{own}", json={"node_type": "Agent", "content": {}}).raise_for_status()

    assert [model.id for model in client.models.list()] == [
        "Assistant",
        "Researcher",
        "Worker",
        own,
    ]
    assert client.models.retrieve(own).owned_by == api.name
    assert ask(client, "hello", model=own).choices[0].message.content == "echo: hello"
    with pytest.raises(openai.NotFoundError) as refused:
        ask(client_of(stranger), "hello", model=own)
    assert (refused.value.code, refused.value.param) == ("model_not_found", "model")


def test_a_completion_is_a_durable_thread_in_no_list(api, client):
    raw = ask(client.with_raw_response, "zebra")
    completion, chat = raw.parse(), chat_of(api, raw)

    [choice] = completion.choices
    assert (choice.message.content, choice.finish_reason) == ("echo: zebra", "stop")
    assert (completion.usage.prompt_tokens, completion.usage.total_tokens) == (10, 12)
    assert (chat.texts, chat.answer["verdict"]) == (["zebra", "echo: zebra"], "answered")
    assert api.get("/threads").json()["results"] == api.notifications == []
    assert api.get("/nodes?q=zebra").json()["results"] == []
    assert "zebra" not in api.page("/").text


def test_a_stream_has_reasoning_text_an_ending_and_usage(client, provider):
    prompt, gate = provider.pauses()
    chunks = ask(client, prompt, stream=True, stream_options={"include_usage": True})
    first = next(chunks).choices[0].delta
    gate.set()
    *middle, last, usage = chunks
    with client.chat.completions.stream(model="Worker", messages=[user("case=think_tags")]) as more:
        thought = more.get_final_completion().choices[0].message

    assert first.role == "assistant"
    text = first.content + "".join(chunk.choices[0].delta.content for chunk in middle)
    assert (text, last.choices[0].finish_reason) == ("First part. Second part.", "stop")
    assert (usage.choices, usage.usage.total_tokens) == ([], 0)
    assert (thought.content, thought.reasoning_content) == (ANSWER, THOUGHT)


def test_the_model_gets_the_history_and_the_settings(client, provider):
    prompt, picture = provider.says("Red."), BytesIO()
    Image.new("RGB", (8, 8), "red").save(picture, "GIF")
    url = f"data:image/gif;base64,{base64.b64encode(picture.getvalue()).decode()}"
    called = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "developer", "content": [{"type": "text", "text": "In French."}]},
        user("Rain? @agent/Worker"),
        {"role": "assistant", "content": None, "tool_calls": [called]},
        {"role": "tool", "tool_call_id": "c1", "content": "Dry"},
        {"role": "assistant", "content": "No."},
        user([{"type": "text", "text": prompt}, {"type": "image_url", "image_url": {"url": url}}]),
    ]
    harmless = {"n": 1, "top_p": 1.0, "presence_penalty": 0, "user": "x", "stop": None}

    client.chat.completions.create(
        model="Assistant", messages=messages, temperature=0, max_completion_tokens=7, **harmless
    )

    [sent] = [request["body"] for request in provider.requests(prompt)]
    assert (sent["temperature"], sent["max_tokens"]) == (0, 7)
    assert sent["messages"][0]["content"].endswith("Be brief.\n\nIn French.")
    assert provider.history(prompt) == [
        *(("user", "Rain? @agent/Worker"), ("assistant", ""), ("tool", "Dry")),
        *(("assistant", "No."), ("user", prompt)),
    ]
    assert "data:image/png;base64," in json.dumps(sent["messages"][-1])


@pytest.mark.parametrize("streamed", [False, True])
def test_the_callers_tools_go_back_to_it_and_the_agents_own_run_once(
    api, client, provider, streamed
):
    path = f"{api.name}/Note"
    calls = creating(path), ("weather", {"city": "Bern"}), ("weather", {"city": "Rome"})
    prompt = provider.script(step(*calls, before=words("Looking.")), DONE)
    options = {"model": "Assistant", "messages": [user(prompt)], "tools": TOOLS}
    if streamed:
        with client.chat.completions.stream(**options) as chunks:
            [choice], chat = chunks.get_final_completion().choices, chat_of(api, chunks._response)
    else:
        raw = client.with_raw_response.chat.completions.create(**options)
        [choice], chat = raw.parse().choices, chat_of(api, raw)
    made = choice.message.tool_calls
    results = [
        {"role": "tool", "tool_call_id": c.id, "content": c.function.arguments} for c in made
    ]

    closing = ask(client, prompt, choice.message, *results, tools=TOOLS).choices[0]

    assert (choice.finish_reason, choice.message.content) == ("tool_calls", "Looking.")
    assert (chat.thread["waiting_for"], chat.answer["status"]) == (None, "cancelled")
    assert (closing.finish_reason, closing.message.content) == ("stop", "Done.")
    assert provider.history(prompt)[1:] == [
        ("assistant", "Looking."),
        ("tool", f"Created {path} (version 1)."),
        ("tool", '{"city": "Bern"}'),
        ("tool", '{"city": "Rome"}'),
    ]


def test_a_callers_tool_hides_the_agents_and_can_be_had_one_at_a_time(client, provider):
    tools = [{"type": "function", "function": {"name": "search"}}]
    prompt = provider.script(step(("search", {"q": 1}), ("search", {"q": 2})))

    [made] = (
        ask(client, prompt, tools=tools, parallel_tool_calls=False).choices[0].message.tool_calls
    )

    assert (made.function.name, made.function.arguments) == ("search", '{"q": 1}')


def test_the_model_gets_the_further_settings_at_each_step(client, provider):
    prompt = provider.script(step(("search", {"query": "x"})), DONE)
    given = {"top_p": 0.5, "seed": 0, "presence_penalty": -1, "frequency_penalty": 0.5}
    given |= {"logit_bias": {"42": -100}, "verbosity": "low", "reasoning_effort": "minimal"}

    ask(client, prompt, stop="END", **given)

    first, second = (request["body"] for request in provider.requests(prompt))
    for sent in (first, second):
        assert sent.items() >= (given | {"stop": ["END"]}).items()


def test_a_structured_answer_parses_whatever_the_agent_said_on_its_way(client, provider):
    class Forecast(pydantic.BaseModel):
        rain: bool

    looking = step(("search", {"query": "x"}), before=words("Looking."))
    prompt = provider.script(looking, stream(*words('{"rain": true}')))

    completion = client.chat.completions.parse(
        model="Assistant", messages=[user(prompt)], response_format=Forecast
    )

    assert completion.choices[0].message.parsed == Forecast(rain=True)
    wanted = provider.requests(prompt)[0]["body"]["response_format"]["json_schema"]
    assert (wanted["strict"], wanted["schema"]["required"]) == (True, ["rain"])


@pytest.mark.parametrize(
    ("choice", "offered", "calls"),
    [
        ("required", ["weather", "clock"], 2),
        (CLOCK, ["clock"], 1),
        (
            {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [CLOCK]}},
            ["clock"],
            2,
        ),
    ],
)
def test_a_forced_call_is_one_of_the_callers_tools(client, provider, choice, offered, calls):
    prompt = provider.script(step(("clock", {}), ("clock", {"zone": "UTC"})))

    [made] = ask(client, prompt, tools=[*TOOLS, CLOCK], tool_choice=choice).choices

    [sent] = [request["body"] for request in provider.requests(prompt)]
    assert [tool["function"]["name"] for tool in sent["tools"]] == offered
    assert (sent["tool_choice"], len(made.message.tool_calls)) == ("required", calls)


def test_a_token_limit_is_length(client):
    [choice] = ask(client, "case=length", max_tokens=3).choices

    assert (choice.message.content, choice.finish_reason) == (PARTIAL, "length")


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("case", "status", "code"),
    [
        ("bad_key", 502, "bad_key"),
        ("overflow", 400, "context_length_exceeded"),
        ("tool_silence", 502, "no_final_answer"),
    ],
)
def test_a_round_that_did_not_answer_is_an_error_and_is_not_retried(
    client, case, status, code, streamed
):
    with pytest.raises(openai.APIStatusError) as failed:
        ask(client, f"case={case}", stream=streamed)

    assert (failed.value.status_code, failed.value.code) == (status, code)
    assert failed.value.request.headers["x-stainless-retry-count"] == "0"


def test_text_that_is_taken_back_ends_a_stream_in_an_error(client, provider):
    gate = Gate()
    replies = Reply([*words("Wrong"), gate]), stream(*words("Right"))
    chunks = ask(client, provider.script(*replies), stream=True)
    assert next(chunks).choices[0].delta.content == "Wrong"
    gate.set()

    with pytest.raises(openai.APIError) as failed:
        list(chunks)

    assert failed.value.code == "text_taken_back"
    assert ask(client, provider.script(*replies)).choices[0].message.content == "Right"


@pytest.mark.parametrize("delegated", [False, True])
def test_an_approval_is_an_error_and_nothing_stays_parked(api, client, delegated):
    path = api.write(f"{api.name}/Keep")
    prompt = calling("delete", path=path)

    with pytest.raises(openai.ConflictError) as failed:
        ask(
            client,
            calling("delegate_to_agent", agent="Worker", task=prompt) if delegated else prompt,
        )

    assert failed.value.code == "approval_required"
    assert chat_of(api, failed.value.response).thread["status"] == "cancelled"
    assert api.can_read(path)
    assert api.notifications == []


def test_a_limit_is_429_and_the_round_does_not_run_later(api, client, provider):
    with pytest.raises(openai.RateLimitError) as failed:
        ask(client.with_options(max_retries=0), provider.script(DAILY_LIMIT))

    assert int(failed.value.response.headers["Retry-After"]) > 3000
    assert chat_of(api, failed.value.response).thread["retry_at"] is None


def test_hanging_up_on_a_stream_stops_the_round(api, client, provider):
    prompt, _gate = provider.pauses()
    with ask(client, prompt, stream=True) as chunks:
        next(chunks)

    provider.hung_up_on(prompt)
    assert chat_of(api, chunks.response).settled().answer["status"] == "cancelled"


def test_a_retry_after_a_timeout_does_not_repeat_what_the_round_did(api, client, provider):
    path = f"{api.name}/Once"
    prompt = provider.script(step(creating(path)), stream(Gate()))
    body = json.dumps({"messages": [user(prompt)], "model": "Assistant"})
    with api.hanging_up("/v1/chat/completions", body):
        until(lambda: len(provider.requests(prompt)) == 2)
    provider.hung_up_on(prompt)

    with pytest.raises(openai.ConflictError) as refused:
        ask(client, prompt, extra_headers={"X-Stainless-Retry-Count": "1"})

    assert (refused.value.code, text_of(api, path)) == ("already_ran", "Once")
    assert len(provider.requests(prompt)) == 2


def test_an_idempotency_key_gets_the_same_answer_and_an_equal_request_a_new_one(client):
    first, again = (ask(client, "hi", extra_headers={"Idempotency-Key": "k"}) for _ in range(2))

    assert first == again
    assert ask(client, "hi").id != ask(client, "hi").id


@pytest.mark.parametrize(
    ("param", "options"),
    [
        ("n", {"n": 2}),
        ("logprobs", {"logprobs": True}),
        ("top_p", {"top_p": 2}),
        ("stop", {"stop": ["x"] * 17}),
        ("response_format.json_schema", {"response_format": {"type": "json_schema"}}),
        ("tool_choice", {"tool_choice": "required"}),
        ("tool_choice", {"tool_choice": "sometimes"}),
        ("tool_choice", {"tools": TOOLS, "tool_choice": {"type": "function"}}),
        ("tool_choice", {"tools": TOOLS, "tool_choice": CLOCK}),
        # The stand-in takes these two, and answers as ever.
        ("response_format", {"response_format": {"type": "json_object"}}),
        ("tool_choice", {"tools": TOOLS, "tool_choice": "required"}),
        ("temprature", {"temprature": 1}),
        ("temperature", {"temperature": 3}),
        ("messages", {"messages": [{"role": "assistant", "content": "Go on"}]}),
        ("messages.0.tool_call_id", {"messages": [{"role": "tool", "tool_call_id": "x"}]}),
        (
            "messages.0.content",
            {"messages": [{"role": "system", "content": [{"type": "image_url"}]}, user("Hi")]},
        ),
        ("messages.0.content.0.type", {"messages": [user([{"type": "input_audio"}])]}),
        (
            "messages.0.content.0.image_url",
            {"messages": [user([{"type": "image_url", "image_url": {"url": "cat.png"}}])]},
        ),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(client, param, options):
    with pytest.raises(openai.BadRequestError) as refused:
        ask(client, "hello", extra_body=options)

    assert refused.value.param == param


@pytest.mark.parametrize(
    ("param", "value", "said"),
    [
        ("temperature", 0.2, "Unsupported value: 'temperature' does not support 0.2"),
        ("max_tokens", 99999, "max_tokens is too large: 99999."),
        ("max_completion_tokens", 99999, "max_tokens is too large: 99999."),
        ("reasoning_effort", "low", "llama3 does not support thinking"),
        ("tools", TOOLS, "gemma3:4b does not support tools"),
        ("stop", "\n", "Unsupported parameter: 'stop' is not supported with this model."),
        ("top_p", 0.5, "Unsupported parameter: 'top_p' is not supported with this model."),
        ("response_format", {"type": "json_object"}, "This response_format type is unavailable"),
    ],
)
def test_what_the_provider_cannot_honour_is_refused_by_name(client, provider, param, value, said):
    prompt = provider.script(refusal(400, "refused", said), DONE)

    with pytest.raises(openai.BadRequestError, match=said) as refused:
        ask(client, prompt, **{param: value})

    assert (refused.value.code, refused.value.param) == ("unsupported_parameter", param)
    assert len(provider.requests(prompt)) == 1


def test_the_provider_hears_which_functions_are_strict(client, provider):
    prompt = provider.says("Dry.")

    ask(client, prompt, tools=[{"type": "function", "function": WEATHER | {"strict": True}}])

    offered = [tool["function"] for tool in provider.requests(prompt)[0]["body"]["tools"]]
    assert [function["name"] for function in offered if "strict" in function] == ["weather"]


def test_an_answer_that_is_sent_back_twice_is_filled_in_once(api, client, provider):
    prompt = provider.script(step(creating(f"{api.name}/Note"), ("weather", {})), DONE)
    said = ask(client, prompt, tools=TOOLS).choices[0].message
    result = {"role": "tool", "tool_call_id": said.tool_calls[0].id, "content": "Dry"}

    ask(client, prompt, said, result, said, result, tools=TOOLS)

    results = [text for role, text in provider.history(prompt) if role == "tool"]
    assert results == [f"Created {api.name}/Note (version 1).", "Dry", "Dry"]


def test_an_imported_completion_stays_out_of_search(api, client, stranger):
    ask(client, "zebra")

    bring(stranger, api.get("/export").content)

    assert b"zebra" in unpacked(stranger.get("/export").content)["threads.jsonl"]
    assert stranger.get("/nodes?q=zebra").json()["results"] == []


def test_a_token_must_be_valid_and_may_be_read_only(site, api):
    reader = client_of(api, read_only_token(site, api))

    with pytest.raises(openai.AuthenticationError) as refused:
        client_of(api, "wrong").models.list()
    with pytest.raises(openai.PermissionDeniedError):
        ask(reader, "hello")

    assert refused.value.code == "invalid_api_key"
    assert reader.models.list().data


@pytest.mark.only("cluster")
def test_a_request_outlives_its_worker_with_all_its_terms(own_site, provider):
    site, api = own_site()
    prompt = provider.script(Reply(words(PARTIAL), end="stall"), DONE)
    with ThreadPoolExecutor(1) as caller:
        asking = caller.submit(ask, client_of(api), prompt, tools=TOOLS, temperature=0.5)
        until(lambda: provider.requests(prompt))
        site.workers[0].kill()
        site.workers[0].start()

        assert asking.result().choices[0].message.content == "Done."
    interrupted, resumed = provider.requests(prompt)
    assert resumed["body"] == interrupted["body"]
