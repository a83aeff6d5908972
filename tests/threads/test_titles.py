import pytest

from bench.rig.processes import until
from tests.providers.scripted import CASES, Gate, stream, words


def question(api):
    return f"Plan the next launch of {api.name}"


@pytest.fixture
def titles(api, provider):
    """`titles(reply)` is what this user's requests for a title get. Returns those requests."""

    def answer_with(reply):
        asked = []

        def quirk(body):
            if body["messages"][0]["content"] == "You name chats." and api.name in str(body):
                asked.append(body)
                return reply
            return None

        provider.quirk = quirk
        return asked

    yield answer_with
    provider.quirk = None


def test_a_thread_is_titled_once_and_no_answer_waits_for_that(api, titles):
    gate = Gate()
    asked = titles(stream(gate, *words('**"Launch plan."**')))
    chat = api.ask(question(api)).submit("More").settled()
    assert (chat.thread["name"], len(chat.messages)) == (question(api), 4)

    gate.set()

    until(lambda: chat.thread["name"] == "Launch plan")
    assert len(asked) == 1
    assert chat.delete_from(chat.messages[0]["id"]).thread["name"] == "Untitled"


@pytest.mark.parametrize("reply", [CASES["bad_key"].reply, stream(*words("Sure! " * 30)), stream()])
def test_a_title_that_fails_changes_nothing(api, provider, titles, reply):
    asked = titles(reply)
    chat = api.ask(question(api))
    before = chat.thread, chat.messages

    until(lambda: asked and not any(r["open"] for r in provider.received if r["body"] in asked))

    assert (chat.thread, chat.messages) == before


def test_a_title_never_replaces_the_users_own_name(api, titles):
    gate = Gate()
    asked = titles(stream(gate, *words("Generated")))
    named, renamed = api.ask(question(api), name="Mine"), api.ask(question(api))
    until(lambda: asked)
    renamed.request("PATCH", name="Renamed")

    gate.set()
    later = api.ask(question(api))

    until(lambda: later.thread["name"] == "Generated")
    assert (named.thread["name"], renamed.thread["name"], len(asked)) == ("Mine", "Renamed", 2)


def test_a_question_as_short_as_a_title_costs_no_request(api, titles):
    asked = titles(stream(*words("Generated")))
    short, long = api.ask(f"Hi {api.name}"), api.ask(question(api))

    until(lambda: long.thread["name"] == "Generated")
    assert (short.thread["name"], len(asked)) == (f"Hi {api.name}", 1)
