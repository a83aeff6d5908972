import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import httpx2
import pytest
from playwright.sync_api import expect

from tests.caps import MIB


@contextmanager
def unfinished(api, address, pieces=0, method="POST", **headers):
    """The reply to a request whose body never ends. Without a length it comes in chunks."""
    with closing(HTTPConnection(api.base_url.host, api.base_url.port, timeout=30)) as connection:
        connection.putrequest(method, address)
        chunked = "Content_Length" not in headers
        for name, value in (
            headers | ({"Transfer_Encoding": "chunked"} if chunked else {})
        ).items():
            connection.putheader(name.replace("_", "-"), value)
        connection.endheaders()
        for _ in range(pieces):
            connection.send(b"%x\r\n%s\r\n" % (MIB, b" " * MIB) if chunked else b" " * MIB)
        yield connection.getresponse()


@pytest.mark.parametrize(
    ("address", "limit"),
    [
        ("/api/v1/threads", "8388608 bytes"),
        ("/v1/chat/completions", "8388608 bytes"),
        ("/mcp", "8388608 bytes"),
        ("/login", "8388608 bytes"),
        ("/api/v1/nodes/a/b.txt/-/file", "50 MB"),
        ("/attachments", "50 MB"),
        ("/workspace/a/-/upload", "50 MB"),
        ("/api/v1/imports", "10240 MB"),
        ("/import/upload", "10240 MB"),
    ],
)
def test_too_long_a_body_is_refused_before_it_is_sent(api, address, limit):
    with unfinished(api, address, Content_Length=10**12, Expect="100-continue") as reply:
        said = json.load(reply)

    assert reply.status == 413
    assert limit in (said["error"]["message"] if address.startswith("/v1") else said["detail"])


def test_a_body_of_unknown_length_is_refused_as_it_passes_the_limit(api):
    token = api.headers["Authorization"]
    with unfinished(api, "/api/v1/threads", 9, Authorization=token) as reply:
        assert (reply.status, json.load(reply)["code"]) == (413, "too_large")


@pytest.mark.parametrize(
    "headers", [{}, {"Authorization": "Bearer no"}, {"Cookie": "sessionid=" + "a" * 32}]
)
@pytest.mark.parametrize("length", [{}, {"Content_Length": 2**30}])
def test_a_stranger_cannot_store_a_large_body(api, headers, length):
    with unfinished(api, "/api/v1/imports", 2, **headers, **length) as reply:
        assert reply.status == 401
        assert "more than 1 MB takes a login" in json.load(reply)["detail"]


def test_a_browser_gets_the_refusal_as_a_page(api):
    reply = httpx2.post(f"{api.url}/login", content=b" " * 9 * MIB, headers={"Accept": "text/html"})

    assert "<h1>That did not work" in reply.text
    assert reply.status_code in (401, 413)


def test_the_refusal_is_in_the_senders_language(api):
    with unfinished(api, "/mcp", Content_Length=10**12, Accept_Language="de") as reply:
        assert "höchstens" in json.load(reply)["detail"]


def test_the_editor_says_that_a_text_is_too_long_and_keeps_it(api, open_tab):
    path = api.write(f"{api.name}/Long")
    page = open_tab(f"{api.url}/workspace/{path}/-/edit", api).page
    text = page.locator("#document textarea")
    text.evaluate("area => { area.style.display = 'none'; area.value = '東'.repeat(2 ** 20) }")

    page.locator("#document").evaluate("form => form.requestSubmit()")

    expect(page.get_by_role("alert")).to_contain_text("at most 8388608 bytes")
    assert text.evaluate("area => area.value.length") == MIB


def test_a_body_may_end_while_its_sender_is_looked_up(api):
    for _ in range(3):
        assert api.get("/threads").status_code == 200  # On the same connection.
        assert api.post("/threads", content=b" " * (MIB + 1)).status_code == 400


def test_a_body_of_several_pieces_arrives_whole(api):
    data = "".join(f"Line {number}\n" for number in range(250_000)).encode()

    api.put(f"/nodes/{api.name}/long.txt/-/file", content=data).raise_for_status()

    assert api.get(f"/nodes/{api.name}/long.txt/-/file").content == data
