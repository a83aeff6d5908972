import pytest
from django.db import connection

from harnesses.contract import End, Step, Text, ToolCall
from nodes.live.changes import Append
from nodes.tasks import compact_index
from tests.threads.engine.inside import answer, claim, start, submit, unwritable_answers
from threads import operations
from threads.engine import ticks
from threads.inputs import Resubmission


def tables_holding(word):
    compact_index()
    with connection.cursor() as cursor:

        def content(table):
            cursor.execute(f"SELECT * FROM {table}")
            return str(cursor.fetchall())

        return {t for t in connection.introspection.table_names() if word in content(t)}


def test_a_message_goes_with_all_after_it_and_the_thread_goes_on(api, provider):
    chat = api.ask("one").submit("two", message_id="m2").settled().submit("three").settled()

    chat.delete_from("m2")

    assert chat.texts == ["one", "echo: one"]
    assert (chat.thread["status"], chat.thread["summary"]) == ("idle", "echo: one")
    assert [n["preview"] for n in api.notifications] == ["echo: one"]
    assert api.get(f"/nodes/{chat.path}/m2").status_code == 404
    assert chat.request("DELETE", "messages/m2").status_code == 404
    chat.submit(api.name).settled()
    assert [text for _, text in provider.history(api.name)] == ["one", "echo: one", api.name]


def test_deleting_every_message_leaves_a_thread_that_works(api):
    chat = api.ask("one", message_id="m1").delete_from("m1")

    assert (chat.texts, chat.thread["summary"]) == ([], "")
    assert chat.submit("two").settled().texts == ["two", "echo: two"]


def test_deleting_an_answer_keeps_the_earlier_versions_of_its_question(api):
    chat = api.ask("one", message_id="m1").resubmit("m1", text="two").settled()

    chat.delete_from(chat.answer["id"])

    assert (chat.texts, len(chat.thread["branches"])) == (["two"], 1)


def test_a_delete_during_a_round_ends_it(api, provider):
    prompt, _ = provider.pauses()
    chat = api.ask("one").submit(prompt, message_id="m2").streamed("First part.")

    chat.delete_from("m2")

    provider.hung_up_on(prompt)
    assert chat.texts == ["one", "echo: one"]
    assert (chat.thread["status"], chat.thread["summary"]) == ("cancelled", "echo: one")


def test_deleting_queued_messages_leaves_the_round_running(api, provider):
    prompt, gate = provider.pauses()
    chat = api.start(prompt).streamed("First part.")
    chat.submit("kept").submit("dropped", message_id="m3").submit("dropped too")

    chat.delete_from("m3")
    gate.set()

    assert chat.settled().texts == [prompt, "First part. Second part.", "kept", "echo: kept"]


def test_deleting_the_only_input_before_the_claim_leaves_nothing_to_run(alice):
    thread = start(alice, "one", message_id="m1")

    operations.delete_from_message(alice, thread.path, "m1")

    thread.refresh_from_db()
    assert (thread.status, thread.queued_at, claim()) == ("idle", None, None)


@pytest.mark.parametrize("whole_thread", [False, True])
def test_what_is_deleted_is_in_no_table(alice, whole_thread):
    thread = start(alice, "one")
    answer("fine")
    submit(thread, "secret", message_id="m2")
    answer(Step([ToolCall("c", "secret", '"secret"')]), Text("secret"), End())
    submit(thread, "secret, nested", message_id="m3")
    answer("secret")
    for message_id in ("m3", "m2"):
        operations.resubmit_message(alice, thread.path, message_id, Resubmission())
        answer("secret")
    submit(thread, "secret")
    running = claim()
    streamed = {running.lease: [Append(running.cell.message_id, "text", 0, "secret")]}
    ticks.store(streamed)
    kinds = ("thread", "cell", "call", "chunk", "notification")
    assert tables_holding("secret") >= {f"threads_{kind}" for kind in kinds}

    if whole_thread:
        operations.delete_thread(alice, thread.path)
    else:
        operations.delete_from_message(alice, thread.path, "m2")

    assert ticks.store(streamed) == {}
    assert tables_holding("secret") == set()
    assert tables_holding(f"{thread.path}/m2") == set()
    assert bool(tables_holding(thread.path)) is not whole_thread
    assert not thread.branches.exists()


def test_an_answer_that_awaited_repair_is_deleted_too(alice):
    thread = start(alice, "one", message_id="m1")
    with unwritable_answers():
        answer("secret")
    assert "threads_thread" in tables_holding("secret")

    operations.delete_from_message(alice, thread.path, "m1")

    assert tables_holding("secret") == set()


def test_deleting_a_thread_ends_its_round_and_spares_the_others(api, provider):
    prompt, _ = provider.pauses()
    other = api.ask("other")
    chat = api.ask("one").submit(prompt).streamed("First part.").submit("queued")

    assert chat.request("DELETE").status_code == 204

    provider.hung_up_on(prompt)
    assert chat.request("GET").status_code == 404
    assert [thread["path"] for thread in api.get("/threads").json()["results"]] == [other.path]
    assert [n["thread"] for n in api.notifications] == [other.path]


def test_a_name_made_of_a_deleted_messages_words_goes_with_it(api):
    named, unnamed = api.ask("secret plan", name="Mine"), api.ask("secret plan")

    for chat in (named, unnamed):
        chat.request("DELETE", f"messages/{chat.messages[0]['id']}")

    assert (named.thread["name"], unnamed.thread["name"]) == ("Mine", "Untitled")
