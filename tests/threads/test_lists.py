"""Names, pins and unread marks, and the lists that show them."""

import pytest
from django.db import connection
from django.utils import timezone

from nodes.sql.prepared import insert
from tests.clients import Chat
from threads import lists
from threads.models import SHELVES, Thread


def patch(chat, **fields):
    return chat.request("PATCH", **fields).raise_for_status().json()


def found(api, words):
    return [hit["path"] for hit in api.get(f"/nodes?q=nodeType:Thread {words}").json()["results"]]


def test_a_thread_is_found_by_its_present_name(api):
    chat = api.ask("Quarterly figures")
    assert (chat.thread["named"], found(api, "quarterly")) == (False, [chat.path])

    thread = patch(chat, name="  Walnut \n report ")

    assert (thread["name"], thread["named"], thread["path"]) == ("Walnut report", True, chat.path)
    assert (found(api, "quarterly"), found(api, "walnut")) == ([], [chat.path])


def test_a_chosen_name_outlasts_the_first_message(api):
    chat = api.ask("Same", name="Same", message_id="first")

    assert chat.resubmit("first", text="Other").settled().thread["name"] == "Same"
    assert chat.resubmit("first", text="Same").settled().delete_from("first").thread["named"]
    assert chat.thread["name"] == "Same"


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"name": " "}, 400),
        ({"name": "x" * 256}, 413),
        ({"pinned": 1}, 400),
        ({"named": True}, 400),
    ],
)
def test_a_bad_update_changes_nothing(api, fields, status):
    chat = api.ask("Hello")
    before = chat.thread

    assert chat.request("PATCH", **{"unread": False} | fields).status_code == status
    assert chat.thread == before


def test_pins_and_unread_marks_are_the_owners_alone(api, stranger):
    chat = api.ask("Hello")
    theirs = Chat(stranger, chat.path)
    assert theirs.request("PATCH", pinned=True).status_code == 404
    api.share(chat.path, stranger, "admin")

    assert theirs.request("PATCH", name="Mine").status_code == 403
    assert not {"pinned", "unread"} & theirs.thread.keys()
    assert (chat.thread["pinned"], chat.thread["unread"]) == (False, True)
    thread = patch(chat, pinned=True, unread=False)
    assert (thread["pinned"], thread["unread"], thread["named"]) == (True, False, False)


def test_all_can_be_marked_as_read_and_viewers_hear_of_it(api, stranger):
    chats, other = [api.ask("One"), api.ask("Two")], stranger.ask("Three")

    with chats[0].events() as events:
        assert next(events)[1]["unread"]
        assert api.post("/notifications/read").status_code == 204
        assert not next(events)[1]["unread"]
    assert [chat.thread["unread"] for chat in (*chats, other)] == [False, False, True]


def add_threads(user, numbers):
    moment = timezone.now()  # The same for all, so that only ids order them.
    for n in numbers:
        fields = {"status": "done" if n % 3 == 0 else "idle", "pinned": n % 3 == 1}
        path = f"{user.username}/_Thread/{n}"
        insert(Thread(path=path, owner=user, asker=user, active_at=moment, **fields))


def test_pages_of_a_list_leave_out_and_repeat_nothing(alice):
    add_threads(alice, range(40))
    seen = []

    for shelf in SHELVES:
        after = None
        while rows := lists.page(alice, shelf, 4, after):
            seen += [row["path"] for row in rows]
            after = rows[-1]["at"], rows[-1]["id"]

    assert sorted(seen) == sorted(f"alice/_Thread/{n}" for n in range(40))


@pytest.mark.parametrize("shelf", [*SHELVES, "unread"])
def test_a_list_is_read_from_its_index_with_no_sorting(alice, shelf):
    add_threads(alice, range(60))
    plans = []

    def explain(execute, sql, values, *rest):
        if 'FROM "threads_thread"' in sql:
            execute(f"{connection.ops.explain_prefix} {sql}", values, *rest)
            plans.append(str(rest[1]["cursor"].fetchall()))
        return execute(sql, values, *rest)

    if connection.vendor == "postgresql":  # Its planner rightly ignores indexes on so few rows.
        connection.cursor().execute("SET enable_seqscan = off; SET enable_sort = off")
    with connection.execute_wrapper(explain):
        if shelf == "unread":
            lists.unread(alice)
        else:
            lists.page(alice, shelf, 5, (10**16, 1))
    connection.close()

    [plan] = plans
    assert f"thread_{shelf}" in plan
    assert "TEMP B-TREE" not in plan and "Sort" not in plan
