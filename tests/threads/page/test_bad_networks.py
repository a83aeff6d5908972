"""What was typed is never lost, whatever happens to the socket or the login."""

import pytest
from playwright.sync_api import expect

from bench.rig.processes import until


class Network:
    """Stands between a tab and its socket."""

    def __init__(self, tab):
        self.up, self._tab, self._sockets = True, tab, []
        tab.page.on("dialog", lambda dialog: dialog.accept())
        tab.page.route_web_socket("**/ws/chat", self._connect)
        tab.page.reload()
        tab.live()

    def _connect(self, socket):
        if self.up:
            socket.connect_to_server()
            self._sockets.append(socket)
        else:
            socket.close(code=1001)

    def cut(self):
        self.up = False
        self._sockets.pop().close(code=1001)
        expect(self._tab.page.get_by_text("Reconnecting")).to_be_visible()


@pytest.fixture
def chat(api):
    return api.ask("one")


@pytest.fixture
def tab(open_tab, api, chat):
    return open_tab(api.url + chat.thread["url"], api).live()


def test_an_answer_that_ended_while_offline_appears_once(tab, chat, provider):
    network, (prompt, gate) = Network(tab), provider.pauses()
    tab.send(prompt).shows("one", "echo: one", prompt, "First part.")

    network.cut()
    gate.set()
    chat.settled()
    network.up = True

    tab.shows("one", "echo: one", prompt, "First part. Second part.").ended()
    expect(tab.button("Stop")).to_be_hidden()


def test_text_typed_offline_survives_a_reload_and_then_reaches_the_server(tab, chat):
    network = Network(tab)
    network.cut()

    tab.composer.fill("Typed offline")
    tab.page.reload()
    expect(tab.composer).to_have_value("Typed offline")
    network.up = True

    tab.live()
    until(lambda: tab.page.title() and chat.get("composer")["text"] == "Typed offline")


def test_a_message_sent_offline_is_delivered_from_another_page_and_spares_a_newer_draft(tab, chat):
    network = Network(tab)
    network.cut()
    tab.send("ok")
    chat.request("PATCH", "composer", text="Written elsewhere")

    tab.page.get_by_role("link", name="New chat").click()
    network.up = True

    expect(tab.page.locator("#toasts")).to_contain_text("echo: ok")
    assert chat.texts == ["one", "echo: one", "ok", "echo: ok"]
    assert chat.get("composer")["text"] == "Written elsewhere"


def test_a_draft_that_the_server_refuses_survives_a_reconnect(tab):
    network = Network(tab)
    tab.composer.evaluate("box => box.value = 'word '.repeat(52000)")
    tab.button("Send").click()
    expect(tab.refusal).to_contain_text("too long")

    network.cut()
    network.up = True
    tab.live().button("Mark done").click()

    expect(tab.button("Reopen")).to_be_visible()
    assert len(tab.composer.input_value()) == 260_000


def test_the_list_of_chats_catches_up(api, tab):
    kept, gone, network = api.ask("Kept"), api.ask("Gone"), Network(tab)
    network.cut()

    gone.request("DELETE")
    kept.request("PATCH", name="Renamed", unread=False)
    api.ask("New")
    network.up = True

    expect(tab.page.locator("#threads a")).to_have_text(["New", "Renamed", "one"])
    expect(tab.page.locator("#unread b")).to_have_text("1")
