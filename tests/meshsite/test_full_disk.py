"""A limit on the size of files stands in for a full disk, since making one takes privileges."""

import json
import resource
from contextlib import contextmanager

import psycopg
import pytest
from django.db import OperationalError, connection

from bench.rig.processes import until
from nodes import operations
from nodes.mishaps import as_refusal
from tests.caps import MIB, limited
from tests.providers.scripted import Gate, stream, words

FULL = "disk is full"
# PostgreSQL cannot outlive that limit, so its tables are made to say what full ones do.
ON_WRITE = (
    "CREATE OR REPLACE FUNCTION on_write() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN %s; END'"
)
TRIGGERS = """
SELECT format('CREATE TRIGGER t BEFORE INSERT OR UPDATE ON %I EXECUTE FUNCTION on_write()', relname)
FROM pg_stat_user_tables
"""


@contextmanager
def full_database(site):
    if site.mode == "embedded":
        with limited(site.webs[0].pid, resource.RLIMIT_FSIZE, 0):
            yield
        return
    with psycopg.connect(site.env["DATABASE_URL"], autocommit=True) as database:
        database.execute(ON_WRITE % "RAISE disk_full")
        for (statement,) in database.execute(TRIGGERS).fetchall():
            database.execute(statement)
        yield
        database.execute(ON_WRITE % "RETURN NULL")


def test_a_full_database_acknowledges_nothing_and_loses_nothing(own_site, provider):
    site, api = own_site()
    gate, note = Gate(), api.write(f"{api.name}/Note", "Kept")
    prompt = provider.script(stream(*words("Before"), gate, *words(" and during.")))
    chat = api.start(prompt).streamed("Before")
    call = {"name": "start_thread", "arguments": {"text": "Lost"}}
    completion = {"model": "Assistant", "messages": [{"role": "user", "content": "Lost"}]}

    with api.socket() as socket, full_database(site):
        gate.set()
        replies = [
            chat.post("messages", text="Lost"),
            api.post("/threads", json={"text": "Lost"}),
            api.patch(f"/nodes/{note}", json={"content": {"text": "Lost"}}),
            api.put(f"/nodes/{api.name}/lost.txt/-/file", content=b"Lost"),
            api.post("/imports", content=b"[]"),
            api.post(f"{site.url}/v1/chat/completions", json=completion),
        ]
        tool = api.post(
            f"{site.url}/mcp",
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
            headers={"Accept": "application/json"},
        )
        socket.send(json.dumps({"action": "send", "ref": 1, "path": chat.path, "text": "Lost"}))
        said = until(lambda: (frame := socket.recv(30)).startswith('{"ref"') and json.loads(frame))

    assert [reply.status_code for reply in replies] == [503] * 6
    assert tool.json()["result"]["isError"] and "Try again" in tool.text
    assert said["code"] == "unavailable"
    assert chat.settled(60).texts == [prompt, "Before and during."]
    assert api.get(f"/nodes/{note}").json()["content"] == {"text": "Kept"}
    assert len(api.get("/threads").json()["results"]) == 1
    assert chat.submit("After").settled().answer["text"] == "echo: After"


def test_a_body_that_finds_no_room_is_refused(own_site):
    site, api = own_site()
    address, data = f"/nodes/{api.name}/long.txt/-/file", b"       \n" * MIB + b"End"

    with limited(site.webs[0].pid, resource.RLIMIT_FSIZE, 6 * MIB):
        replies = [api.put(address, content=data), api.post(address, files={"file": data})]

    assert [(reply.status_code, FULL in reply.text) for reply in replies] == [(503, True)] * 2
    assert api.get(address).status_code == 404
    api.put(address, content=data).raise_for_status()
    assert api.get(address).content == data


@pytest.mark.only("embedded")
def test_a_full_sqlite_is_named(alice):
    fields = operations.NodeFields(node_type="Data", content={"text": "a " * 10 * 2**18})
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA max_page_count = 1")
    try:
        with pytest.raises(OperationalError) as raised:
            operations.create(alice, "alice/Long", fields)
    finally:
        connection.close()

    assert FULL in str(as_refusal(raised.value))
