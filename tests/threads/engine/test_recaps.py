"""B27: a thread that outgrows its model goes on, and says so."""

import json
import re

import pytest

from bench.rig.site import Site
from tests.clients import Api
from tests.providers.scripted import refusal, stream, words
from tests.providers.server import ScriptedServer
from tests.threads.tools.steps import DONE, step

TOO_LONG = refusal(400, "context_length_exceeded", "The maximum context length was exceeded.")
CONTEXT = 6000  # Characters.


@pytest.fixture(scope="module")
def small(mode):
    """A site whose model has a small context, and whose summaries keep every code word."""

    def quirk(body):
        said = json.dumps(body["messages"][1:])
        if len(said) > CONTEXT:
            return TOO_LONG
        if "Summarise" in body["messages"][-1]["content"]:
            kept = dict.fromkeys(re.findall(r"code\d", said))
            return stream(*words(" ".join([*kept, "(summary)"])))
        return None

    provider = ScriptedServer()
    provider.quirk = quirk
    with Site(mode, provider.env) as site, Api(site.url, site.accounts(1)[0]) as api:
        yield api, provider
    provider.close()


def long_chat(api, provider, rounds):
    chat = api.ask(f"{provider.says('Noted.')} code0 {'filler ' * 200}")
    for number in range(1, rounds):
        chat.submit(f"{provider.says('Noted.')} code{number} {'filler ' * 200}").settled()
    return chat


def test_b27_a_long_thread_goes_on_from_a_stored_summary(small):
    api, provider = small
    chat, last = long_chat(api, provider, 9), provider.says("Last.")

    messages = chat.submit(last).settled().messages

    assert {message["status"] for message in messages} == {"completed"}
    recaps = [message["recap"] for message in messages if message["recap"]]
    [(_, summary), *rest] = provider.history(last)
    assert 2 <= len(recaps) <= 3
    assert summary.endswith(recaps[-1]["text"])
    assert [text for _, text in rest] == [m["text"] for m in messages[recaps[-1]["before"] : -1]]
    assert all(f"code{number} " in str(provider.history(last)) for number in range(9))
    assert "a summary in place of the first" in api.page(f"/chat/{chat.path}").text


def test_a_summary_goes_with_the_messages_that_it_tells_of(small):
    api, provider = small
    chat, after = long_chat(api, provider, 6), provider.says("After.")

    chat.delete_from(chat.messages[2]["id"]).submit(after).settled()

    assert [role for role, _ in provider.history(after)] == ["user", "assistant", "user"]
    assert "code1" not in str(provider.history(after))


def test_a_tool_loop_that_outgrows_the_context_goes_on_too(small):
    api, provider = small
    paths = [api.write(f"{api.name}/{n}", f" code{n} {'filler ' * 500}") for n in range(3)]
    prompt = provider.script(*(step(("get", {"path": path})) for path in paths), DONE)

    answer = api.ask(prompt).answer

    assert (answer["status"], len(answer["tool_calls"])) == ("completed", 3)
    assert all(f"code{number} " in str(provider.history(prompt)) for number in range(3))


def test_a_message_that_is_too_long_by_itself_is_never_cut(small):
    api, provider = small

    chat = api.ask("Hello").submit("filler " * 1000).settled()

    assert "too long for the model" in chat.answer["error"]
    assert chat.submit(provider.says("Fine.")).settled().answer["text"] == "Fine."
