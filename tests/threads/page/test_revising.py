"""The buttons under a message."""

from playwright.sync_api import expect

from bench.rig.processes import until


def open_chat(open_tab, chat, **options):
    return open_tab(chat.api.url + chat.thread["url"], chat.api, **options).live()


def edit(tab, question, text, button="Send again"):
    tab.button("Edit", question).click()
    tab.page.get_by_role("textbox", name="Edit message").fill(text)
    tab.button(button).click()


def at_version(tab, within, label):
    expect(within.get_by_role("group", name="Versions")).to_have_text(label)
    expect(tab.page.get_by_role("group", name="Versions")).to_have_count(1)


def test_edits_are_stepped_through_in_an_order_that_stays(api, open_tab):
    tab = open_chat(open_tab, api.ask("one").submit("two").settled())
    for text in ("uno", "eins"):
        edit(tab, tab.questions.first, text)
        tab.shows(text, f"echo: {text}").ended()
    at_version(tab, tab.questions.first, "3/3")

    tab.button("Previous version").click()
    at_version(tab.shows("uno", "echo: uno"), tab.questions.first, "2/3")
    expect(tab.button("Previous version")).to_be_focused()
    tab.page.keyboard.press("Enter")
    at_version(tab.shows("one", "echo: one", "two", "echo: two"), tab.questions.first, "1/3")
    expect(tab.button("Previous version")).to_be_disabled()

    tab.page.reload()
    for text, label in (("uno", "2/3"), ("eins", "3/3")):
        tab.live().button("Next version").click()
        at_version(tab.shows(text, f"echo: {text}"), tab.questions.first, label)


def test_stepping_to_a_long_version_stays_at_the_fork(api, open_tab):
    chat = api.ask("one", message_id=f"first-{api.name}")
    for number in range(30):
        chat.post("failures", message_id=f"filler{number}", text="More", error="No")
    tab = open_chat(open_tab, chat.resubmit(f"first-{api.name}", text="uno").settled())

    tab.button("Previous version").click()

    at_version(tab, tab.questions.first, "1/2")
    expect(tab.button("Next version")).to_be_in_viewport()


def test_stepping_never_ends_a_running_answer(api, open_tab, provider):
    tab, (prompt, gate) = open_chat(open_tab, api.ask("one")), provider.pauses()
    edit(tab, tab.questions.first, prompt)

    tab.shows(prompt, "First part.").button("Previous version").click()

    expect(tab.refusal).to_contain_text("A round is running")
    gate.set()
    tab.shows(prompt, "First part. Second part.").ended()


def test_another_model_answers_again_and_the_arrows_stand_under_the_answer(own_site, open_tab):
    _, api = own_site(MESH_MODEL="other")
    until(lambda: "::scripted" in api.page("/").text)
    chat = api.ask("one")
    tab = open_chat(open_tab, chat)

    tab.button("Try another model").click()
    tab.page.get_by_label("Model for this answer").select_option(label="scripted")
    tab.button("Answer again").click()

    at_version(tab, tab.answer, "2/2")
    assert chat.messages[0]["model"].endswith("::scripted")
    tab.button("Previous version").click()
    at_version(tab, tab.answer, "1/2")
    assert chat.messages[0]["model"] is None


def test_queued_messages_are_edited_and_withdrawn_one_by_one(api, tab, provider):
    prompt, gate = provider.pauses()
    tab.send(prompt).shows(prompt, "First part.").send("a").send("b").send("c")
    tab.shows(prompt, "First part.", "a", "b", "c")

    tab.button("Withdraw", tab.questions.nth(1)).click()
    tab.shows(prompt, "First part.", "b", "c")
    edit(tab, tab.questions.nth(1), "B", "Save")
    tab.shows(prompt, "First part.", "B", "c")
    gate.set()

    expect(tab.button("Withdraw")).to_have_count(0)
    chat = tab.chat(api).settled()
    assert chat.texts[:4] == [prompt, "First part. Second part.", "B", "c"]
    assert chat.post(f"messages/{chat.messages[2]['id']}/withdraw").status_code == 409


def test_copying_gives_a_message_as_it_was_written(api, open_tab, provider):
    markdown = '# "Title"\n\n**Bold** <b> & $x^2$'
    chat = api.ask(prompt := provider.says(markdown))
    tab = open_chat(open_tab, chat, permissions=["clipboard-read", "clipboard-write"])

    for message, text in ((tab.answer, markdown), (tab.questions.first, prompt)):
        tab.button("Copy message", message).click()
        expect(message.locator("use[href='#i-done']")).to_have_count(1)
        assert tab.page.evaluate("navigator.clipboard.readText()") == text
