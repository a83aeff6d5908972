"""A document beside its chat."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.threads.tools.steps import calling


@pytest.fixture
def plan(api):
    return api.write(f"{api.name}/Plän & co+", "Ship in May.")


def panel(tab):
    return tab.page.get_by_role("complementary", name="Document")


def test_it_changes_while_the_agent_edits_and_follows_back_and_forward(api, tab, plan):
    def edit(text):
        tab.send(calling("patch", path=plan, content={"text": text}))

    edit("Ship in June.")
    show = tab.ended().page.get_by_role("link", name=f"Show {plan}")
    chat_url = tab.page.url
    show.click()
    expect(panel(tab)).to_contain_text("Ship in June.")
    expect(panel(tab).get_by_role("heading")).to_be_focused()
    tab.is_accessible()

    edit("Ship in July.")

    expect(panel(tab)).to_contain_text("Ship in July.")
    expect(tab.composer).to_be_focused()
    tab.page.go_back()
    expect(panel(tab)).to_be_hidden()
    assert tab.page.url == chat_url
    tab.page.go_forward()
    expect(panel(tab)).to_contain_text("Ship in July.")
    tab.page.reload()
    expect(panel(tab)).to_contain_text("Ship in July.")
    panel(tab).get_by_role("link", name="Open in the workspace").click()
    expect(tab.page.get_by_role("link", name="Chat about this")).to_be_visible()


def test_links_attachments_diffs_and_the_context_open_it(api, open_tab, plan, provider):
    address = quote(plan)
    links = (
        f"[bare]({address}) [rooted](/workspace/{address}) [whole]({api.url}/workspace/{address})"
    )
    chat = api.ask(provider.says(links), namespace=plan, attachments=[plan])
    chat.submit(calling("patch", path=plan, content={"text": "Ship in June."})).settled()
    tab = open_tab(api.url + chat.thread["url"], api).live()
    tab.page.locator(".change summary").click()

    for link in (
        *(tab.page.get_by_role("link", name=n, exact=True) for n in ("bare", "rooted", "whole")),
        tab.page.locator(".attachments a"),
        tab.page.locator(".change").get_by_role("link", name="Open", exact=True),
        tab.page.locator("#header").get_by_role("link", name="Plän"),
    ):
        link.press("Enter")
        expect(panel(tab)).to_contain_text("Ship in June.")
        expect(panel(tab).get_by_role("heading")).to_be_focused()
        tab.page.keyboard.press("Escape")
        expect(panel(tab)).to_be_hidden()
        expect(link).to_be_focused()
    assert len(tab.page.context.pages) == 1


def test_it_stays_open_when_a_new_chat_begins(api, open_tab, plan):
    tab = open_tab(f"{api.url}/?about={quote(plan)}", api).live()
    tab.page.locator("#context").click()
    expect(panel(tab)).to_contain_text("Ship in May.")

    tab.send("When?").ended().page.reload()

    expect(tab.questions).to_have_count(1)
    expect(panel(tab)).to_contain_text("Ship in May.")


def test_it_takes_a_phones_whole_screen(api, open_tab, plan):
    size = {"width": 390, "height": 800}
    tab = open_tab(f"{api.url}/?doc={quote(plan)}", api, viewport=size)

    expect(panel(tab)).to_contain_text("Ship in May.")
    assert panel(tab).bounding_box() == {"x": 0, "y": 0, **size}
    expect(tab.composer).to_be_hidden()
    tab.button("Close the document").click()
    expect(tab.composer).to_be_visible()


def test_it_shows_only_what_its_reader_may_see(api, stranger, open_tab, plan):
    tab = open_tab(f"{stranger.url}/?doc={quote(plan)}", stranger)
    expect(panel(tab)).to_contain_text("There is nothing at")
    api.share(plan, stranger)
    tab.page.reload()
    expect(panel(tab)).to_contain_text("Ship in May.")

    api.delete(f"/nodes/{plan}/-/access/{stranger.name}")

    expect(panel(tab)).to_contain_text("There is nothing at")


def test_a_path_in_a_message_is_a_link_for_those_who_may_open_it(api, stranger, tab, open_tab):
    plan, notes = api.write(f"{api.name}/Plan", "Ship in May."), api.write(f"{api.name}/A & <b>")
    text = f'See @{plan}, @"{notes}", `@{plan}` and @types/node.'

    chat = tab.send(text).ended().chat(api)

    links = tab.questions.get_by_role("link")
    expect(links).to_have_text([f"@{plan}", f'@"{notes}"'])
    expect(tab.texts.first).to_have_text(text)
    links.first.click()
    expect(tab.page.locator("#beside")).to_contain_text("Ship in May.")
    api.share(chat.path, stranger), api.share(notes, stranger)
    other = open_tab(stranger.url + chat.thread["url"], stranger)
    other.page.wait_for_load_state("networkidle")
    expect(other.questions.get_by_role("link")).to_have_text([f'@"{notes}"'])
