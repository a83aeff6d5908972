import json

import pytest

from bench.rig.client import applied
from bench.rig.processes import until
from nodes import patches
from tests.providers.scripted import Gate, pieces, stream
from tests.threads.tools.steps import step


def replay(events, done):
    """Apply events as a client would, until the document is `done`."""
    for name, data in events:
        if name == "snapshot":
            document = patches.apply({}, data)
        elif name == "patch":
            document = patches.apply(document, data)
        else:
            message = document["messages"][data["id"]]
            assert data["offset"] == len(message[data["field"]])
            message[data["field"]] += data["text"]
        if done(document):
            return document
    raise AssertionError("The stream ended")


def test_b13_text_grows_by_appends_whose_offsets_count_code_points(api, provider):
    first, second = Gate(), Gate()
    chat = api.start(provider.script(stream(*pieces("🚀 é"), first, *pieces(" two"), second)))
    answer = chat.streamed("🚀 é").answer

    with chat.events() as events:
        name, snapshot = next(events)
        first.set()
        appended = next(events)
        stored = chat.answer["text"]
        second.set()
        ending = next(events)

    assert (name, snapshot["messages"][answer["id"]]["text"]) == ("snapshot", "🚀 é")
    assert appended == (
        "append",
        {"id": answer["id"], "field": "text", "offset": 3, "text": " two"},
    )
    assert stored == "🚀 é two"
    assert (ending[0], ending[1]["version"]) == ("patch", snapshot["version"] + 2)
    assert ending[1]["messages"][answer["id"]]["status"] == "completed"
    assert "text" not in ending[1]["messages"][answer["id"]]


@pytest.mark.parametrize("query", ["", "?items=1"])
def test_calls_come_as_whole_lists_or_each_alone_and_add_up_to_a_snapshot(api, provider, query):
    chat, gate, paths = api.ask("hello"), Gate(), [f"{api.name}/{name}" for name in "ABC"]
    create = step(*(("create", {"path": path, "content": {"text": "old"}}) for path in paths))
    edit = step(("edit_content", {"path": paths[0], "old_text": "old", "new_text": "new"}))
    prompt = provider.script(create, edit, stream(*pieces("Done."), gate))

    with api.events(f"/threads/{chat.path}/-/events{query}") as events:
        document, seen = next(events)[1], []
        chat.post("messages", text=prompt)
        while not seen or seen[-1][0] != "append":
            seen.append(next(events))
            document = applied(document, *seen[-1])
    with chat.events() as events:
        fresh = next(events)[1]["messages"][chat.answer["id"]]
    gate.set()

    for field, length in (("tool_calls", 4), ("updated_nodes", 3)):
        assert document["messages"][fresh["id"]][field] == fresh[field]
        assert len(fresh[field]) == length
    assert sum(name == "item" for name, _ in seen) == (12 if query else 0)
    assert any(paths[1] in str(data) for name, data in seen if name == "patch") is not bool(query)


def test_a_followed_stream_ends_equal_to_a_fresh_snapshot(api):
    chat = api.ask("hello")

    with chat.events() as events:
        opening = next(events)
        chat.submit("case=think_tags").settled().submit("case=tool_stop").settled()
        with chat.events() as fresh:
            expected = patches.apply({}, next(fresh)[1])
        from_start = (event for part in ([opening], events) for event in part)

        assert replay(from_start, lambda seen: seen["version"] == expected["version"]) == expected


def test_a_stream_ends_when_its_thread_is_deleted(api):
    chat = api.ask("hello")

    with chat.events() as events:
        next(events)
        chat.request("DELETE")

        assert list(events) == []


def test_a_change_that_was_never_published_still_arrives(site, api):
    chat = api.ask("hello")
    rename = (
        "from django.db.models import F; from nodes.models import MeshNode;"
        f"MeshNode.objects.filter(path={chat.path!r}).update(name='New', version=F('version') + 1)"
    )

    with chat.events() as events:
        next(events)
        site.manage("shell", "-c", rename)
        name, snapshot = next(events)

    assert (name, snapshot["name"]) == ("snapshot", "New")


def test_a_viewer_that_stops_reading_holds_up_nobody_and_then_catches_up(api):
    address, big = f"/nodes/{api.name}/Big", "x" * 1_000_000
    api.put(address, json={"node_type": "Markdown", "content": {"text": ""}})

    with api.events(f"{address}/-/events") as events:
        next(events)
        for number in range(160):  # The first few fill the network's buffers.
            text = f"{number}{big if number < 20 else ''}"
            last = api.patch(address, json={"content": {"text": text}}).json()
        assert api.ask("hello").answer["status"] == "completed"
        seen = []
        until(lambda: seen.append(next(events)) or seen[-1][1]["version"] == last["version"])

    assert seen[-1] == ("snapshot", last)
    assert len(seen) < 130  # The server did not keep all that it could not send.


def resumed(api, address, last_id):
    return api.stream("GET", address, headers={"Last-Event-ID": last_id})


def first_event(lines):
    """Its name, its data and its id."""
    fields = (line.split(": ", 1)[1] for line in lines if ": " in line)
    return next(fields), json.loads(next(fields)), next(fields)


def test_a_stream_resumes_with_no_gap_and_no_repeat(api, provider):
    first, second = Gate(), Gate()
    script = stream(*pieces("one"), first, *pieces(" two"), second, *pieces(" three"), Gate())
    chat = api.start(provider.script(script)).streamed("one")
    address = f"/threads/{chat.path}/-/events"
    with resumed(api, address, "unknown") as opening:
        name, _document, last_id = first_event(opening.iter_lines())

    with resumed(api, address, last_id) as current:
        first.set()
        going_on = first_event(current.iter_lines())
    second.set()
    answer = chat.streamed("one two three").answer
    with resumed(api, address, going_on[2]) as behind:
        catching_up = first_event(behind.iter_lines())

    assert (name, going_on[0], going_on[1]["text"]) == ("snapshot", "append", " two")
    assert catching_up[0] == "snapshot"
    assert catching_up[1]["messages"][answer["id"]]["text"] == "one two three"
    chat.post("stop")


def test_a_new_node_at_the_same_path_and_version_is_news(api):
    path = api.write(f"{api.name}/Plan", "Old")
    with resumed(api, f"/nodes/{path}/-/events", "") as opening:
        last_id = first_event(opening.iter_lines())[2]
    api.delete(f"/nodes/{path}")
    api.write(path, "New")

    with resumed(api, f"/nodes/{path}/-/events", last_id) as again:
        assert first_event(again.iter_lines())[1]["content"] == {"text": "New"}
