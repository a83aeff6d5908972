"""Search that lands on a message, the command palette, and the keyboard."""

import re

import pytest
from playwright.sync_api import expect

from tests.clients import Api
from tests.threads.tools.steps import calling, children

FILL = """
from threads.changes.edits import editing
from threads.models import Thread
from django.db import transaction
with transaction.atomic(), editing(Thread.objects.select_for_update().get(path={path!r})) as edit:
    for n in range(2, 2000):
        text = "Filler. " * 900 + "The Zanzibar plan" if n == 300 else f"Message {{n}}"
        role = "assistant" if n % 2 else "user"
        edit.add(f"m{{n}}", role=role, status="completed", position=edit.take_position(), text=text)
"""
MARKED = "() => [...CSS.highlights.get('found') ?? []].map(String)"


@pytest.fixture(scope="module")
def long_chat(site, accounts):
    with Api(site.url, next(accounts)) as api:
        chat = api.ask("Long")
        site.manage("shell", "-c", FILL.format(path=chat.path))
        yield chat


def numbers(tab):
    ids = tab.page.locator("article").evaluate_all("all => all.map(each => each.dataset.id)")
    return [int(each[1:]) for each in ids if re.fullmatch(r"m\d{1,4}", each)]


def palette(tab, typed=""):
    tab.page.keyboard.press("Control+k")
    tab.page.keyboard.type(typed)
    return tab.page.locator("#palette").get_by_role("option")


def test_search_lands_on_a_message_far_back_with_a_way_to_the_end(long_chat, open_tab):
    api = long_chat.api
    tab = open_tab(f"{api.url}/search?q=zanzibar", api)

    tab.page.get_by_role("main").get_by_role("link", name="Long").click()

    found = tab.live().page.locator("[data-found]")
    expect(found).to_be_focused()
    assert (found.get_attribute("id"), tab.page.evaluate(MARKED)) == ("message-m300", ["Zanzibar"])
    top = "() => [...CSS.highlights.get('found')][0].getBoundingClientRect().top / innerHeight"
    assert 0.1 < tab.page.evaluate(top) < 0.6
    assert numbers(tab) == [*range(285, 316), *range(1950, 2000)]
    tab.is_accessible().button("Go to the end").click()
    expect(tab.page.locator("#message-m1999")).to_be_in_viewport()
    expect(tab.button("Go to the end")).to_be_hidden()


def test_the_gap_closes_from_both_sides(long_chat, open_tab):
    api = long_chat.api
    tab = open_tab(f"{api.url}{long_chat.thread['url']}?at=m1820", api).live()
    expect(tab.page.locator("[data-found]")).to_be_in_viewport()
    gap = tab.page.locator(".gap")
    expect(gap).to_contain_text("114 messages in between")

    tab.page.locator("#message-m1833").scroll_into_view_if_needed()
    expect(gap).to_contain_text("64 messages in between")
    expect(tab.page.locator("#message-m1833")).to_be_in_viewport()
    tab.button("Go to the end").click()
    tab.button("Show earlier messages", gap).click()
    expect(gap).to_contain_text("14 messages in between")
    expect(tab.page.locator("#message-m1950")).to_be_in_viewport()
    tab.button("Show later messages").click()

    expect(gap).to_have_count(0)
    assert numbers(tab) == [*range(numbers(tab)[0], 2000)]


def test_a_found_message_stays_while_the_chat_goes_on(long_chat, open_tab):
    api = long_chat.api
    tab = open_tab(f"{api.url}/workspace/{long_chat.path}/m900", api).live()
    expect(tab.page.locator("[data-found]")).to_be_in_viewport()

    long_chat.submit("Onward", message_id="onward").settled()
    expect(tab.answer_text).to_have_text("echo: Onward")
    assert long_chat.thread["unread"]  # It has not been seen.
    long_chat.delete_from("onward")  # After a cut, the page gets everything anew.

    expect(tab.answer_text).to_have_text("Message 1999")
    expect(tab.page.locator("#message-m900[data-found]")).to_be_in_viewport()


def test_a_message_that_is_gone_opens_its_chat_at_the_end(api, open_tab):
    url = api.url + api.ask("Hello").thread["url"]

    for at in ("none", "%00"):
        open_tab(f"{url}?at={at}&q=(", api).live().shows("Hello", "echo: Hello")


def test_the_palette_finds_a_message_inside_a_sub_thread(api, tab, provider):
    task = provider.says("The marmalade is ready.")
    [child] = children(api.ask(calling("delegate_to_agent", agent="Assistant", task=task)))

    palette(tab, "marmal").and_(tab.page.locator(f"[href*='at={child.answer['id']}']")).click()

    expect(tab.page.locator("[data-found]")).to_contain_text("The marmalade is ready.")
    expect(tab.page.get_by_role("link", name="Parent chat")).to_be_visible()


def test_the_palette_finds_chats_documents_and_messages_by_keyboard(api, tab):
    chat = api.ask("About walnuts", name="Walnut harvest")
    api.write(f"{api.name}/Trees", "A walnut grows slowly.")
    tab.composer.fill("Unsent")
    expect(palette(tab).first).to_have_text("Walnut harvest")
    tab.page.keyboard.type('"waln')

    for group, count in (("Chats", 1), ("Documents", 1), ("Messages", 2)):
        expect(tab.page.get_by_role("group", name=group).get_by_role("option")).to_have_count(count)
    tab.is_accessible().page.keyboard.press("ArrowDown")
    selected = tab.page.locator("#palette input").get_attribute("aria-activedescendant")
    expect(tab.page.locator(f"#{selected}")).to_contain_text("Trees")
    tab.page.keyboard.press("Escape")
    expect(tab.composer).to_be_focused()
    expect(tab.composer).to_have_value("Unsent")
    palette(tab, "harv\n")  # Enter comes before the hits do.
    tab.page.wait_for_url(api.url + chat.thread["url"])


def test_the_palette_offers_what_this_page_can_do(api, tab):
    expect(palette(tab, "mark")).to_have_text(["Search everything for “mark”"])
    tab.page.keyboard.press("Control+k")
    chat = tab.send("Hello").ended().chat(api)

    palette(tab, "mark\n")

    expect(tab.button("Reopen")).to_be_visible()
    assert chat.thread["status"] == "done"


def test_keys_step_through_chats_and_lead_to_the_rest(api, open_tab):
    for name in ("One", "Two", "Three"):
        api.ask(name)
    tab = open_tab(api.url, api).live()
    keys = tab.page.keyboard
    tab.composer.press("Escape")

    for key, name in (("j", "Three"), ("j", "Two"), ("j", "One"), ("k", "Two")):
        keys.press(key)
        expect(tab.page).to_have_title(f"{name} · MeshThreads")
        tab.live()
    keys.press("m")
    expect(tab.composer).to_be_focused()
    expect(tab.composer).to_have_value("")
    keys.press("Escape")
    keys.press("n")
    expect(tab.page.get_by_text("What are you working on?")).to_be_visible()
    tab.live().composer.press("Escape")
    keys.press("s")
    expect(tab.page.get_by_role("searchbox")).to_be_focused()


def test_keys_leave_typing_and_the_browser_alone(api, tab):
    keys, sheet = tab.page.keyboard, tab.page.get_by_role("dialog", name="Keyboard shortcuts")
    taken = """(init) => !document.activeElement.dispatchEvent(
        new KeyboardEvent("keydown", { bubbles: true, cancelable: true, ...init }))"""

    tab.composer.press_sequentially("nsmjk?")
    for composing in ({"isComposing": True}, {"keyCode": 229}):
        assert not tab.page.evaluate(taken, {"key": "k", "ctrlKey": True, **composing})
        tab.page.evaluate(taken, {"key": "Escape", **composing})
    expect(tab.composer).to_have_value("nsmjk?")
    expect(tab.composer).to_be_focused()
    keys.press("Escape")
    for browsers in (
        *({"key": key, "ctrlKey": True} for key in "nsj"),
        {"key": "K", "ctrlKey": True, "shiftKey": True},
        {"key": "k", "ctrlKey": True, "altKey": True},
        {"key": "n", "altKey": True},
    ):
        assert not tab.page.evaluate(taken, browsers)
    keys.press("?")
    sheet.get_by_role("checkbox").uncheck()
    tab.is_accessible().page.reload()
    tab.live().composer.press("Escape")
    assert not tab.page.evaluate(taken, {"key": "n"})


def test_a_key_stops_the_answer_while_typing(api, tab, provider):
    tab.send(provider.pauses()[0])
    expect(tab.button("Stop")).to_be_visible()
    expect(tab.answer_text).to_have_text("First part.")

    tab.composer.press("Control+.")

    assert tab.ended("cancelled").chat(api).answer["text"] == "First part."
