import json
from contextlib import ExitStack

import httpx2
import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed

from bench.rig.processes import until
from tests.clients import Api


def ping(socket):
    socket.send('{"action": "ping", "ref": 1}')
    return json.loads(socket.recv(30))


def first_refused(request):
    return until(lambda: (reply := request()).status_code == 429 and reply)


def test_one_rate_holds_for_all_of_a_users_ways_in_and_for_nobody_else(own_site):
    site, api = own_site(MESH_REQUESTS_PER_MINUTE="30")
    other = Api(site.url, site.accounts(1)[0])
    for user in (api, other):
        user.get("/threads").raise_for_status()
    limit = "the limit of 30 requests a minute"

    with api.socket() as socket:
        assert ping(socket) == {"ref": 1}
        for _ in range(30):
            api.get("/threads")
        assert [ping(socket).get("code") for _ in range(10)].count("too_many") >= 5
        assert limit in until(lambda: ping(socket).get("detail"))
    rest = first_refused(lambda: api.post("/threads", json={"text": ""}))
    openai = first_refused(lambda: api.get(f"{site.url}/v1/models"))
    mcp = first_refused(lambda: api.post(f"{site.url}/mcp", json={}))
    assert limit in rest.json()["detail"] == mcp.json()["detail"]
    assert openai.json()["error"]["type"] == "rate_limit_error"
    assert rest.headers["Retry-After"] in ("1", "2")
    assert limit in first_refused(lambda: api.page("/bin")).text

    for number in range(35):  # A new token each time gains a stranger nothing.
        httpx2.get(f"{site.url}/api/v1/threads", headers={"Authorization": f"Bearer {number}"})
    assert limit in first_refused(lambda: httpx2.get(f"{site.url}/login")).text
    assert other.get("/threads").status_code == 200  # From the same address.
    assert httpx2.get(f"{site.url}/healthz").status_code == 200
    assert httpx2.get(f"{site.url}/static/logo.svg").status_code == 200
    until(lambda: api.get("/threads").status_code == 200)


def test_sockets_and_streams_share_a_limit_that_lifts_as_they_close(own_site, open_tab):
    site, api = own_site(MESH_CONNECTIONS_PER_USER="4")
    other = Api(site.url, site.accounts(1)[0])
    chat = api.ask("Hello")
    limit = "the limit of 4 open tabs"

    with ExitStack() as held:
        events = held.enter_context(chat.events())
        next(events)
        for _ in range(3):
            assert ping(held.enter_context(api.socket())) == {"ref": 1}
        with api.socket(route="node") as fifth:
            assert limit in json.loads(fifth.recv(30))["detail"]
            with pytest.raises(ConnectionClosed, match="4503"):
                fifth.recv(30)
        assert limit in api.get(f"/threads/{chat.path}/-/events").json()["detail"]
        assert other.ask("Hello").answer["status"] == "completed"

        tab = open_tab(site.url, api)
        page = tab.page
        until(lambda: page.reload().status == 429)
        expect(page.locator(".lead")).to_contain_text(limit)

    until(lambda: page.reload().ok)
    tab.live()
