"""The list of chats, its marks and its menu, and notifications."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from bench.rig.processes import until
from tests.threads.tools.steps import calling, children, decide, waiting


def mark(tab, name):
    return tab.row(name).get_by_role("img")


def lines(tab):
    return tab.page.locator("#sidebar .lists :is(h2, a):visible")


def test_chats_are_grouped_by_the_readers_own_days(api, open_tab):
    api.ask("One")
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0)
    # Where it is about noon now, so that the hours below cross just the days that they should.
    offset = 12 - datetime.now(UTC).hour
    noon = midnight + timedelta(hours=12 - offset)
    tab = open_tab(api.url, api, timezone_id=f"Etc/GMT{-offset:+d}").live()

    for later, heading in (
        (timedelta(hours=11), "Today"),
        (timedelta(hours=13), "Yesterday"),
        (timedelta(days=5), "Previous 7 days"),
        (timedelta(days=20), "Previous 30 days"),
        (timedelta(days=90), f"{noon + timedelta(hours=offset):%B %Y}"),
    ):
        tab.page.clock.set_fixed_time(noon + later)
        expect(lines(tab.hide(False))).to_have_text([heading, "One"])


def test_a_chat_runs_is_unread_and_is_read_on_every_device(api, tab, open_tab, provider):
    prompt, gate = provider.pauses()
    chat = api.start(prompt, name="Slow")
    expect(mark(tab, "Slow")).to_have_accessible_name("Answering")
    phone = open_tab(api.url + chat.thread["url"], api).live().hide()

    gate.set()

    phone.ended()
    expect(mark(tab, "Slow")).to_have_accessible_name("Unread")
    expect(tab.button("Notifications")).to_have_accessible_description("1 unread")
    assert chat.thread["unread"]
    phone.hide(False)
    expect(mark(tab, "Slow")).to_have_count(0)
    expect(tab.page.locator("#unread")).to_be_hidden()
    assert not chat.thread["unread"]


def test_an_answer_is_read_by_watching_it_or_by_opening_it(api, tab):
    watched = tab.send("Watched").ended().chat(api)
    until(lambda: tab.page.title() and not watched.thread["unread"])
    missed = api.ask("Missed")

    tab.row("Missed").get_by_role("link").click()

    until(lambda: tab.page.title() and not missed.thread["unread"])


@pytest.mark.parametrize("delegated", [False, True])
def test_a_chat_that_waits_for_approval_says_so(api, tab, delegated):
    prompt = calling("delete", path=api.write(f"{api.name}/Old"))
    if delegated:
        prompt = calling("delegate_to_agent", agent="Assistant", task=prompt)
    asking = chat = api.start(prompt, name="Tidy")
    if delegated:
        waiting(chat, "sub_threads")
        [asking] = children(chat)

    expect(mark(tab, "Tidy")).to_have_accessible_name("Waiting for your approval")
    tab.page.reload()
    expect(mark(tab.live(), "Tidy")).to_have_accessible_name("Waiting for your approval")
    decide(asking, True)
    expect(mark(tab, "Tidy")).to_have_accessible_name("Unread")


def test_the_menu_pins_finishes_and_deletes_on_every_device(api, tab, open_tab):
    for name in ("One", "Two", "Three"):
        api.ask(name)
    other = open_tab(api.url, api).live()
    for each in (tab, other):
        each.page.locator("#sidebar summary").click()

    for name, item, wanted in (
        ("One", "Pin", ["Pinned", "One", "Today", "Three", "Two"]),
        ("Three", "Mark done", ["Pinned", "One", "Today", "Two", "Three"]),
        ("One", "Unpin", ["Today", "Two", "One", "Three"]),
        ("Three", "Reopen", ["Today", "Three", "Two", "One"]),
    ):
        tab.menu(name, item)
        expect(lines(tab)).to_have_text(wanted)
        expect(lines(other)).to_have_text(wanted)
    tab.menu("Two", "Delete").is_accessible().button("Delete").click()

    expect(lines(other)).to_have_text(["Today", "Three", "One"])
    expect(other.page.locator("#unread b")).to_have_text("1")
    tab.menu("Three", "Mark as unread")
    expect(other.page.locator("#unread b")).to_have_text("2")
    tab.button("Notifications").click()
    tab.button("Mark all as read").click()
    expect(other.page.locator("#sidebar .unread, #unread:visible")).to_have_count(0)


def test_the_menu_says_why_it_cannot(api, tab, provider):
    chat = api.start(provider.pauses()[0], name="Slow")

    tab.menu("Slow", "Mark done")

    expect(tab.page.get_by_role("alert")).to_contain_text("A round is running")
    chat.post("stop")


def test_a_new_name_reaches_sidebars_headers_and_titles(api, tab, open_tab, stranger):
    chat = tab.send("First words").ended().chat(api)
    api.share(chat.path, stranger)
    other, reader = open_tab(tab.page.url, api).live(), open_tab(tab.page.url, stranger).live()

    tab.button("Rename chat").click()
    name = tab.page.get_by_role("textbox", name="Name")
    name.fill(" ")
    name.press("Enter")
    expect(tab.page.get_by_role("alert")).to_contain_text("cannot be empty")
    name.fill("<b>Launch</b>")
    name.press("Enter")

    for each in (tab, other, reader):
        expect(each.page).to_have_title("<b>Launch</b> · MeshThreads")
        expect(each.page.get_by_role("heading", level=1)).to_have_text("<b>Launch</b>")
    expect(other.row("<b>Launch</b>")).to_be_visible()
    expect(reader.button("Rename chat")).to_have_count(0)


def test_the_menu_works_by_keyboard(api, tab):
    chat, keys = api.ask("One"), tab.page.keyboard
    options = tab.button("Options", tab.page.locator("#sidebar"))
    item = tab.page.get_by_role("menuitem")
    tab.row("One").get_by_role("link").press("Tab")

    keys.press("Enter")
    expect(item.first).to_be_focused()
    tab.is_accessible()
    keys.press("ArrowUp")
    expect(item.last).to_be_focused()
    keys.press("Escape")
    expect(options).to_be_focused()
    keys.press("Enter")
    item.first.press("ArrowDown")
    keys.press("Enter")
    expect(lines(tab)).to_have_text(["Pinned", "One"])
    expect(options).to_be_focused()
    keys.press("Enter")
    item.first.press("Enter")
    tab.page.get_by_role("textbox", name="Name").press_sequentially("Uno\n")
    expect(options).to_be_focused()
    assert (chat.thread["name"], chat.thread["pinned"]) == ("Uno", True)


def test_older_chats_load_once_each_while_the_list_changes(api, open_tab):
    chats = [api.start(f"Chat {n}") for n in range(53)]
    for chat in chats:
        chat.settled()
    tab = open_tab(api.url, api).live()
    links = tab.page.locator("#threads a")

    chats[0].request("PATCH", name="Renamed")
    chats[1].submit("Again")
    expect(links.first).to_have_text("Chat 1")
    expect(links).to_have_count(51)
    tab.button("Show older chats").press("Enter")

    expect(links).to_have_text(["Chat 1", *(f"Chat {n}" for n in range(52, 1, -1)), "Renamed"])
    expect(links.nth(51)).to_be_focused()


def test_a_row_follows_its_chat_when_a_folder_moves(api, tab):
    api.ask("Inside", namespace=api.write(f"{api.name}/Old"))
    link = tab.row("Inside").get_by_role("link")
    expect(link).to_have_attribute("href", re.compile("/Old/"))

    api.post(f"/nodes/{api.name}/Old/-/move", json={"to": f"{api.name}/New"}).raise_for_status()

    expect(link).to_have_attribute("href", re.compile("/New/"))


def test_the_browser_is_asked_only_when_the_user_wants_it(tab):
    tab.page.add_init_script(
        """let permission = "default";
        Object.defineProperty(Notification, "permission", { get: () => permission });
        Notification.requestPermission = async () => (permission = "granted");"""
    )
    tab.page.reload()
    tab.live().button("Notifications").click()
    assert tab.is_accessible().page.evaluate("Notification.permission") == "default"

    tab.button("Notify me when I am away").click()

    expect(tab.button("Notify me when I am away")).to_be_hidden()
    assert tab.page.evaluate("Notification.permission") == "granted"


def test_the_browser_notifies_once_and_only_if_no_tab_is_in_view(api, open_tab):
    chat = api.ask("Watched")
    first = open_tab(api.url, api).live()
    context, shown = first.page.context, []
    context.grant_permissions(["notifications"])
    context.expose_function("notified", lambda *said: shown.append(said))
    context.add_init_script(
        """Object.defineProperty(Notification, "permission", { value: "granted" });
        ServiceWorkerRegistration.prototype.showNotification =
            (title, { body, data }) => notified(title, body, data);"""
    )
    tabs = [type(first)(context.new_page()) for _ in range(3)]
    first.page.close()
    for tab, address in zip(tabs, ("", "", chat.thread["url"]), strict=True):
        tab.page.goto(api.url + address)
        tab.live().hide(tab is not tabs[0])

    api.ask("In view")
    expect(tabs[0].page.locator("#toasts")).to_contain_text("In view")
    tabs[0].hide()
    away = api.ask("Away")
    until(lambda: tabs[0].page.title() and shown)
    tabs.pop(0).page.close()
    tabs.pop(0).page.close()
    chat.submit("More")
    until(lambda: tabs[0].page.title() and len(shown) > 1)

    assert shown == [
        ("“Away” is ready", "echo: Away", api.url + away.thread["url"]),
        ("“Watched” is ready", "echo: More", api.url + chat.thread["url"]),
    ]


def test_pages_without_a_chat_list_the_chats_and_see_one_end(api, open_tab, provider):
    prompt, gate = provider.pauses()
    api.start(prompt, name="Slow").streamed("First part.")
    tab = open_tab(api.url, api)

    for address in ("/agents", "/agents/new", "/import", "/account", "/settings"):
        tab.page.goto(api.url + address)
        expect(tab.row("Slow").get_by_label("Answering")).to_be_visible()
    gate.set()

    expect(tab.row("Slow").get_by_label("Unread")).to_be_visible()
    tab.menu("Slow", "Delete").button("Delete").click()
    expect(tab.row("Slow")).to_have_count(0)
