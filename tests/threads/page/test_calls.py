"""Tool calls, approvals, sub-threads and changed nodes, live in an answer."""

from playwright.sync_api import expect

from tests.providers.scripted import Gate, stream, words
from tests.threads.tools.steps import DONE, calling, step, text_of

# What a reader sees of the conversation, whatever the folds' state.
SEEN = "() => document.querySelector('#messages').textContent.replace(/\\s+/g, ' ')"


def test_calls_show_live_and_as_a_reload_shows_them(api, tab, provider):
    path, gate = api.write(f"{api.name}/Plan", "<b>Long</b> " * 500 + "The end"), Gate()
    first = step(("get", {"path": path}), ("get", {"path": "No/Such"}), before=words("Looking."))
    tab.send(provider.script(first, stream(*words("Found"), gate, *words(" it."))))
    calls = tab.page.locator(".call")

    expect(calls.locator("summary")).to_have_text([f"get {path} succeeded", "get No/Such failed"])
    expect(tab.answer_text.locator("p")).to_have_text(["Looking.", "Found"])
    calls.first.locator("summary").click()
    gate.set()

    live = tab.ended().page.evaluate(SEEN)
    expect(calls.first.locator("pre")).to_be_visible()
    tab.button("Show all").click()
    expect(calls.first.locator("pre")).to_contain_text("</b> The end")
    tab.page.reload()
    assert tab.live().page.evaluate(SEEN) == live


def test_a_change_shows_its_diff_and_is_undone(api, tab):
    path = api.write(f"{api.name}/Plan", "Old")
    tab.send(calling("patch", path=path, content={"text": "New"})).ended()

    tab.page.get_by_text(f"Changed {path}").click()
    expect(tab.page.locator(".change .diff > *")).to_have_text(["-Old", "+New"])
    tab.button("Undo").click()

    expect(tab.page.get_by_text("Undone")).to_be_visible()
    assert text_of(api, path) == "Old"


def test_the_owner_approves_or_denies_and_a_reader_only_watches(
    api, stranger, tab, open_tab, provider
):
    kept, gone = api.write(f"{api.name}/Kept"), api.write(f"{api.name}/Gone")
    tab.send(provider.script(step(("delete", {"path": kept}), ("delete", {"path": gone})), DONE))
    expect(tab.page.get_by_text("Waiting for your approval")).to_be_visible()
    api.share(tab.chat(api).path, stranger)
    reader = open_tab(tab.page.url, stranger).live()
    expect(reader.page.locator(".approval")).to_contain_text(kept)
    expect(reader.button("Approve")).to_have_count(0)

    tab.button("Deny").click()
    expect(tab.page.locator(".approval")).to_contain_text(gone)
    tab.button("Approve").click()

    tab.ended(), reader.ended()
    assert (api.can_read(kept), api.can_read(gone)) == (True, False)


def test_only_the_owner_sees_which_closed_nodes_a_search_would_show(
    api, stranger, space, open_tab, provider
):
    api.share(space, stranger)
    private, gate = api.write(f"{api.name}/Salaries", "saffron"), Gate()
    api.write(f"{space}/Recipes", "saffron")
    prompt = provider.script(step(("search", {"query": "saffron"}), before=[gate]), DONE)
    address = f"{api.url}/chat/{api.start(prompt, namespace=space).path}"
    tab, reader = open_tab(address, api).live(), open_tab(address, stranger).live()
    gate.set()

    expect(tab.page.locator(".approval li")).to_have_text([private])
    expect(reader.page.locator(".approval")).to_contain_text("saffron")
    assert private not in reader.page.content()
    listing = tab.page.locator(".disclosure").get_attribute("hx-get")
    assert reader.page.goto(api.url + listing).status == 404


def test_sub_threads_stream_and_ask_inside_their_parents_answer(api, tab, provider):
    path, gate = api.write(f"{api.name}/Old"), Gate()
    closing = stream(*words("It is"), gate, *words(" gone."))
    deepest = provider.script(step(("delete", {"path": path})), closing)
    task = provider.script(step(("delegate_to_agent", {"agent": "Worker", "task": deepest})), DONE)
    tab.send(calling("delegate_to_agent", agent="Worker", task=task))
    text = tab.page.locator(".sub-thread .sub-thread .answer [data-message-text]")

    tab.button("Approve").click()
    expect(text).to_have_text("It is")
    tab.page.reload()
    expect(text).to_have_text("It is")
    gate.set()

    expect(tab.page.locator("#messages > .answer")).to_have_attribute("data-status", "completed")
    expect(text).to_have_text("It is gone.")
    tab.page.reload()
    tab.page.locator(".call summary").click()
    tab.page.locator(".sub-thread .call summary").click()
    expect(text).to_have_text("It is gone.")
    tab.page.get_by_role("link", name="Open the sub-thread").first.click()
    expect(tab.page.get_by_role("link", name="Parent chat")).to_be_visible()
