"""What was typed is never lost, whatever happens to the socket or the login."""

import re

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


def test_a_socket_that_died_in_sleep_is_noticed_and_replaced(tab, chat, provider):
    sockets, asleep = [], set()

    def connect(socket):
        server = socket.connect_to_server()
        socket.on_message(lambda frame: socket in asleep or server.send(frame))
        server.on_message(lambda frame: socket in asleep or socket.send(frame))
        sockets.append(socket)

    tab.page.route_web_socket("**/ws/chat", connect)
    tab.page.clock.install()
    tab.page.reload()
    prompt, gate = provider.pauses()
    tab.live().send(prompt).shows("one", "echo: one", prompt, "First part.")

    asleep.update(sockets)
    gate.set()
    chat.settled()
    tab.page.clock.run_for(35_000)

    tab.shows("one", "echo: one", prompt, "First part. Second part.").ended()
    expect(tab.button("Stop")).to_be_hidden()
    asleep.update(sockets)
    tab.send("Into the void").page.clock.run_for(35_000)
    expect(tab.answer_text).to_have_text("echo: Into the void")
    assert chat.texts.count("Into the void") == 1


def test_sending_again_while_the_server_is_slow_sends_once(tab, chat):
    held = []

    def connect(socket):
        server = socket.connect_to_server()

        def forward(frame):
            if '"send"' in frame:
                held.append(lambda: server.send(frame))
            else:
                server.send(frame)

        socket.on_message(forward)

    tab.page.route_web_socket("**/ws/chat", connect)
    tab.page.reload()
    texts = ["one", "echo: one"]
    for send in (
        lambda: [tab.composer.press("Enter") for _ in range(3)],
        tab.button("Send").dblclick,
    ):
        tab.live().composer.fill("hello")
        send()
        expect(tab.page.locator("#outbox")).to_have_text("hello")
        until(lambda: tab.page.title() and held)
        held.pop()()
        texts += ["hello", "echo: hello"]
        tab.shows(*texts).ended()

    assert (chat.texts, held) == (texts, [])


def test_an_expired_login_loses_neither_the_draft_nor_a_message(site, api, tab, chat):
    def change_user(code):
        found = f"from meshsite.models import User; user = User.objects.get(username={api.name!r})"
        site.manage("shell", "-c", f"{found}; {code}")

    network = Network(tab)
    network.cut()
    change_user("user.set_password('correct horse'); user.save()")  # That ends its logins.
    network.up = True
    expect(tab.refusal).to_contain_text("You are signed out")

    tab.send("Sent meanwhile").composer.fill("Half a thought")
    tab.refusal.get_by_role("link", name="Sign in").click()
    tab.sign_in(api.name, "correct horse").live()

    tab.shows("one", "echo: one", "Sent meanwhile", "echo: Sent meanwhile")
    expect(tab.composer).to_have_value("Half a thought")
    until(lambda: tab.page.title() and chat.get("composer")["text"] == "Half a thought")


def test_a_part_of_the_page_that_needs_a_login_leads_to_it_and_back(api, open_tab):
    tab = open_tab(f"{api.url}/agents", api)
    tab.page.context.clear_cookies()

    tab.button("Notifications").click()

    tab.page.wait_for_url("**/login?next=/agents")


def test_a_refusal_for_too_many_requests_is_not_taken_for_what_was_asked(api, tab):
    api.ask("Unread")
    plan, unread = api.write(f"{api.name}/Plan", "Ship in May."), tab.page.locator("#unread b")
    expect(unread).to_have_text("1")
    refusal = {"status": 429, "json": {"code": "too_many", "detail": "Slow down."}}
    asked = re.compile(r"/(chats|completions/\w+|beside)(\?|$)")
    tab.page.route(asked, lambda route: route.fulfill(**refusal))

    for typed in ("/", "@"):
        with tab.page.expect_response("**/completions/**"):
            tab.composer.fill(typed)
    tab.page.evaluate("""async () => {
        const sidebar = await import("/static/js/finding/sidebar.js");
        await sidebar.refresh();
    }""")
    expect(unread).to_have_text("1")

    tab.page.goto(f"{api.url}/?doc={plan}", wait_until="commit")
    tab.page.wait_for_url(f"**/workspace/{plan}")
