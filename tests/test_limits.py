"""Each limit refuses by name, in a server that has little memory and processor time to spare."""

import json
import re

import pytest
from websockets.exceptions import ConnectionClosed

from bench.rig.site import Site
from tests.caps import MIB, capped
from tests.clients import Api
from tests.providers.scripted import Gate, stream, words

DEEP, MANY = "nested at most 128 deep", "at most 500000 values"


@pytest.fixture(scope="module")
def warm_site(mode, provider):
    # With one arena, a new thread reserves no heap of its own.
    with Site(mode, provider.env | {"MALLOC_ARENA_MAX": "1"}) as site:
        with Api(site.url, site.accounts(1)[0]) as api:
            api.ask("Hello")
            api.post(f"{site.url}/mcp", json={})
            yield site, api
        assert "Traceback" not in site.logs


@pytest.fixture
def api(warm_site):
    site, api = warm_site
    with capped(site.webs[0].pid, seconds=10, memory=200 * MIB):
        yield api
        api.get("/threads").raise_for_status()


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


def refused(reply, sentence, status=413):
    assert (reply.status_code, sentence in reply.text) == (status, True), reply.text[:300]


@pytest.mark.parametrize("address", ["/api/v1/threads", "/v1/chat/completions", "/mcp"])
@pytest.mark.parametrize(
    ("body", "sentence"),
    [
        (lambda: nested(129), DEEP),
        (lambda: "[" * 400_000, DEEP),
        (lambda: '{"text": [' + "[]," * 2_700_000 + "1]}", MANY),
        (lambda: '{"text": [' + '",",' * 2_000_000 + "1]}", MANY),
        (lambda: b" " * 300 * MIB, "at most 8388608 bytes"),
    ],
    ids=["deep", "unclosed", "lists", "strings", "long"],
)
def test_json(api, address, body, sentence):
    refused(api.post(api.url + address, content=body()), sentence)


def test_what_looks_like_json_in_a_text_does_not_count(api):
    text = '\\"[{,\\' * 600_000

    assert (
        api.get(f"/nodes/{api.write(f'{api.name}/Marks', text)}").json()["content"]["text"] == text
    )


@pytest.mark.parametrize("address", ["/api/v1/threads", "/v1/chat/completions"])
def test_a_great_many_wrong_fields_cost_no_more_than_one(api, address):
    fields = dict.fromkeys(map(str, range(450_000)), 1)
    calls = {"role": "assistant", "tool_calls": [1] * 450_000, "content": None}
    parts = {"role": "user", "content": [1] * 450_000}

    for body in (
        fields,
        {"messages": [calls]},
        {"messages": [parts]},
        {"attachments": [1] * 450_000},
    ):
        assert api.post(api.url + address, json=body).status_code in (400, 413)


def test_a_message(api):
    text, limit = "a" * 250_001, "the limit is 250000"

    refused(api.post("/threads", json={"text": text}), limit)
    refused(api.post("/threads", json={"attachments": ["a"] * 51}), "the limit is 50")
    call = {"name": "start_thread", "arguments": {"text": text}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    reply = api.post(f"{api.url}/mcp", json=message, headers={"Accept": "application/json"}).json()
    assert reply["result"]["isError"] and "250000" in reply["result"]["content"][0]["text"]
    with api.socket() as socket:
        path = f"{api.name}/_Thread/ThreadComposer"
        socket.send(json.dumps({"action": "send", "path": path, "text": text}))
        assert limit in socket.recv(30)


def test_an_upload(api):
    address = f"/nodes/{api.name}/large.txt/-/file"

    refused(api.put(address, content=b"a" * (50 * MIB + 1)), "limit of 50 MB")
    refused(api.put(address, content=(b"a" * MIB for _ in range(300))), "limit of 50 MB")
    refused(api.post(address, files=[("f", b"a")] * 101), "100 files")


def test_patches_cannot_grow_a_node_past_its_limits(api):
    address = f"/nodes/{api.name}/Growing"
    api.put(address, json={"node_type": "Data"}).raise_for_status()

    def add(key, value):
        return api.patch(address, json={"content": {key: value}})

    add("a", [0] * 300_000).raise_for_status()
    refused(add("b", [0] * 300_000), MANY)
    add("a", " " * 7 * MIB).raise_for_status()
    add("b", " " * 7 * MIB).raise_for_status()
    refused(add("c", " " * 7 * MIB), "at most 16 MB")
    assert api.get(address).json()["content"].keys() == {"a", "b"}


def test_the_deepest_content_is_stored_and_exported(api):
    address, content = f"/nodes/{api.name}/Deep", json.loads(nested(127))

    api.put(address, json={"node_type": "Data", "content": content}).raise_for_status()

    assert api.get(address).json()["content"] == content
    api.get("/export").raise_for_status()


def test_a_path(api):
    def move(to):
        return api.post(f"/nodes/{api.name}/Top/-/move", json={"to": f"{api.name}/{to}"})

    api.write(f"{api.name}/Top/Inner")

    refused(move("a" + "\u0301\u0316" * 500_000), "at most 2000 bytes", 400)
    refused(move("a/" * 99 + "a"), "at most 100 parts", 400)
    refused(move("a/" * 98 + "a"), "at most 100 parts", 400)  # For what is in it.
    move("a/" * 97 + "a").raise_for_status()


def test_a_query(api):
    refused(api.get("/nodes", params={"q": "a" * 4001}), "at most 4000 characters", 400)
    refused(api.get("/nodes", params={"q": "a " * 51}), "at most 50 terms", 400)


def test_markdown_that_is_nested_too_deep_shows_as_text(api):
    path = api.write(f"{api.name}/Nested", "> - " * 20_000 + "end")

    assert len(re.findall("<blockquote", api.page(f"/workspace/{path}").text)) <= 64


def test_a_sockets_message(api):
    with api.socket() as socket:
        socket.send(nested(129))
        assert DEEP in socket.recv(30)
        with pytest.raises(ConnectionClosed, match=r"1009.*limit of 1048576"):
            socket.send(" " * (MIB + 1))
            socket.recv(30)


def test_a_socket_that_sends_faster_than_the_site_reads_has_to_wait(api):
    watch = json.dumps({"action": "watch", "path": "missing"})

    with api.socket(max_queue=None) as socket:
        for _ in range(400):
            socket.send(watch)
        for _ in range(300):
            socket.send(watch + " " * 1_000_000)
        assert all("not_found" in socket.recv(30) for _ in range(700))


def test_the_queue(warm_site, provider):
    (_site, api), gate = warm_site, Gate()
    chat = api.start(provider.script(stream(*words("Wait"), gate))).streamed("Wait")
    for _ in range(200):
        chat.submit("More")

    refused(chat.post("messages", text="More"), "at most 200 messages", 429)
    gate.set()
