"""The Anthropic stand-in, judged by the makers' own client."""

import anthropic
import pytest

from tests.providers.scripted import call, delta, stream, words

SEARCH = {"name": "mcp__mesh__search", "input_schema": {"type": "object"}}


@pytest.fixture
def client(provider):
    with anthropic.Anthropic(base_url=provider.anthropic_url, api_key="any") as client:
        yield client


def test_the_sdk_reads_a_tool_loop_streamed_or_whole(provider, client):
    step = stream(delta(reasoning_content="Hm."), delta(redacted="x"), *words("I look."), call())
    history = [{"role": "user", "content": provider.script(step, stream(*words("Found it.")))}]
    request = {"model": "scripted", "max_tokens": 99, "tools": [SEARCH], "messages": history}

    with client.messages.stream(**request) as events:
        first = events.get_final_message()
    *_, used = first.content
    result = {"type": "tool_result", "tool_use_id": used.id, "content": "One."}
    history += [{"role": "assistant", "content": first.content}]
    history += [{"role": "user", "content": [result]}]

    assert [b.type for b in first.content] == ["thinking", "redacted_thinking", "text", "tool_use"]
    assert (used.name, used.input) == (SEARCH["name"], {"query": "roadmap"})
    assert client.messages.create(**request).content[0].text == "Found it."
    assert [model.id for model in client.models.list()] == ["scripted"]


@pytest.mark.parametrize(
    "block",
    [
        {"type": "text", "text": " "},
        {"type": "thinking", "thinking": "Changed.", "signature": "x"},
        {"type": "tool_use", "id": "unanswered", "name": "search", "input": {}},
    ],
)
def test_it_refuses_a_broken_history(client, block):
    question = {"role": "user", "content": "Hi"}
    history = [question, {"role": "assistant", "content": [block]}, question]

    with pytest.raises(anthropic.BadRequestError):
        client.messages.create(model="scripted", max_tokens=99, tools=[SEARCH], messages=history)
