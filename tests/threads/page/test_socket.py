import json
import re
from dataclasses import replace

import httpx2
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.clients import Api


def ask(socket, **fields):
    socket.send(json.dumps({"ref": "mine", **fields}))
    while '"ref":"mine"' not in (frame := socket.recv(30)):
        pass
    return json.loads(frame)


@pytest.mark.parametrize("origin", ["http://evil.example", "http://127.0.0.1:1", "null"])
def test_a_socket_from_another_origin_is_refused(api, origin):
    with pytest.raises(InvalidStatus, match="403"):
        api.socket(origin)


def test_a_socket_needs_a_login(api):
    with (
        Api(api.url, replace(api.account, session="none")) as anonymous,
        anonymous.socket() as socket,
    ):
        assert json.loads(socket.recv(30))["code"] == "not_authenticated"
        with pytest.raises(ConnectionClosed, match="4401"):
            socket.recv(30)


def test_anothers_thread_can_be_neither_watched_nor_changed(api, stranger):
    chat = api.ask("private words")

    with stranger.socket() as socket:
        assert ask(socket, action="watch", path=chat.path)["code"] == "not_found"
        assert ask(socket, action="send", text="hello")["code"] == "bad_input"
    for page in ("", "/-/before/2"):
        cookies = {"sessionid": stranger.account.session}
        response = httpx2.get(f"{stranger.url}{chat.thread['url']}{page}", cookies=cookies)
        assert (response.status_code, "echo:" in response.text) == (404, False)
    assert len(chat.messages) == 2


def test_bad_frames_are_refused_and_the_socket_lives_on(api):
    with api.socket() as socket:
        socket.send("{broken")
        assert "not valid JSON" in json.loads(socket.recv(30))["detail"]
        assert ask(socket, action="watch", path=f"{api.name}/_Thread/none")["code"] == "not_found"
        assert "code" not in ask(socket, action="watch", path=api.ask("hello").path)
        assert "no action “fly”" in ask(socket, action="fly")["detail"]
        assert "is empty" in ask(socket, action="send", text=" ")["detail"]
        assert "no message" in ask(socket, action="delete", message_id="\x00")["detail"]
        assert "code" not in ask(socket, action="send", text="again")


def test_signing_out_ends_the_socket(api):
    with api.socket() as socket, httpx2.Client(cookies={"sessionid": api.account.session}) as web:
        ask(socket, action="watch", path=api.ask("hello").path)
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', web.get(api.url).text)[1]

        web.post(f"{api.url}/logout", data={"csrfmiddlewaretoken": token})

        with pytest.raises(ConnectionClosed, match="4401"):
            while True:
                socket.recv(30)
