"""Redis or PostgreSQL goes away under a running site, and comes back."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bench.rig.client import applied
from bench.rig.processes import until
from tests.providers.scripted import Gate, stream, words

pytestmark = pytest.mark.only("cluster")


def test_without_redis_messages_are_answered_and_viewers_catch_up(own_site, provider):
    site, api = own_site()
    chat = api.ask("one")

    with chat.events() as events:
        document = applied({}, *next(events))
        site.redis.process.kill()
        chat.submit("two")
        while document["summary"] != "echo: two":
            document = applied(document, *next(events))
        assert [m["text"] for m in document["messages"].values()] == chat.texts

        site.redis.process.start()
        site.redis.wait()
        # A viewer that only ever caught up would get nothing but snapshots.
        until(lambda: chat.submit("three").settled() and next(events)[0] != "snapshot")

    assert "Traceback" not in site.webs[0].output


def test_without_postgresql_nothing_is_acknowledged(own_site, provider):
    site, api = own_site()
    gate = Gate()
    prompt = provider.script(stream(*words("Before"), gate, *words(" and during.")))
    chat = api.start(prompt).streamed("Before")

    site.postgres.process.stop()
    gate.set()
    refused = chat.post("messages", text="unheard")
    health = api.get(f"{site.url}/healthz")
    site.postgres.process.start()
    site.postgres.wait()

    assert (refused.status_code, refused.json()["code"]) == (503, "unavailable")
    assert health.status_code == 503
    assert not [line for line in site.logs.splitlines() if "ERROR" in line and chat.path in line]
    assert chat.settled().texts == [prompt, "Before and during."]
    assert (chat.answer["status"], len(provider.requests(prompt))) == ("completed", 1)


def test_once_postgresql_is_back_no_request_pays_for_a_dead_connection(own_site):
    site, api = own_site()

    def visit(chat):
        health = api.get(f"{site.url}/healthz").status_code
        return health, chat.submit("again").settled().answer["status"]

    with ThreadPoolExecutor(16) as pool:
        chats = list(pool.map(api.ask, ["hello"] * 16))
        list(pool.map(visit, chats))  # So that every pool and thread holds connections.

    site.postgres.process.stop()
    site.postgres.process.start()
    site.postgres.wait()

    assert {visit(chat) for chat in chats} == {(200, "completed")}
