import re
from datetime import datetime, timedelta

from playwright.sync_api import expect

from bench.rig.processes import until
from tests.clients import Chat
from tests.providers.scripted import Reply, refusal, stream, words


def converse(tab, *texts):
    for text in texts:
        expect(tab.send(text).answer_text).to_have_text(f"echo: {text}")
        tab.ended()
    return tab


def test_a_new_chat_gets_an_address_a_title_and_a_place_in_the_list(api, tab):
    converse(tab, "Plan the launch")

    assert tab.page.url == api.url + tab.chat(api).thread["url"]
    expect(tab.page).to_have_title("Plan the launch · MeshThreads")
    expect(tab.page.locator("#threads [aria-current]")).to_have_text("Plan the launch")
    tab.page.go_back()
    expect(tab.page.get_by_text("What are you working on?")).to_be_visible()
    tab.page.get_by_role("link", name="Plan the launch").click()
    tab.shows("Plan the launch", "echo: Plan the launch")


def test_enter_sends_once_and_never_blank_or_mid_composition(api, tab):
    tab.composer.fill("とうきょう")
    tab.composer.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    tab.composer.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    expect(tab.composer).to_have_value("とうきょう")

    for _ in range(3):
        tab.composer.press("Enter")

    tab.shows("とうきょう", "echo: とうきょう").ended()
    assert len(api.get("/threads").json()["results"]) == 1


def test_a_draft_survives_a_reload_and_shows_on_another_device(api, tab, open_tab):
    for home in (f"{api.name}/_Thread/ThreadComposer", None):
        chat = Chat(api, home) if home else converse(tab, "hello").chat(api)
        other = open_tab(tab.page.url, api).live()

        tab.composer.fill("\nHalf a thought")

        expect(other.composer).to_have_value("\nHalf a thought")
        assert chat.get("composer")["text"] == "\nHalf a thought"
        tab.page.reload()
        expect(tab.live().composer).to_have_value("\nHalf a thought")
    converse(tab, "The rest")
    expect(other.composer).to_have_value("")


def test_a_new_chat_about_a_node_has_a_draft_of_its_own(api, open_tab, provider):
    path = f"{api.name}/Plan"
    api.put(f"/nodes/{path}", json={"node_type": "Markdown", "content": {"text": "Ship in May."}})

    tab = open_tab(f"{api.url}/?about={path}", api).send(f"When, {api.name}?").ended()

    assert tab.chat(api).path.startswith(f"{path}/_Thread/")
    assert "Ship in May." in provider.history(f"When, {api.name}?")[0][1]


def test_an_error_says_what_happened_and_can_be_tried_again(tab, provider):
    prompt = provider.script(refusal(401, "invalid_api_key", "No"), stream(*words("Now it works.")))
    expect(tab.send(prompt).ended("error").answer).to_contain_text("refused the API key")

    tab.button("Try again").click()

    tab.shows(prompt, "Now it works.").ended()


def test_trying_again_uses_the_model_that_is_picked_now(api, open_tab, provider):
    chat = api.ask(api.name, model="large")
    tab = open_tab(api.url + chat.thread["url"], api).live()

    tab.page.get_by_label("Model", exact=True).select_option("")
    until(lambda: chat.get("composer")["model"] is None)
    tab.button("Try again").click()

    until(lambda: len(provider.requests(api.name)) == 2)
    assert [r["body"]["model"] for r in provider.requests(api.name)] == ["large", "scripted"]


def test_a_limit_shows_when_it_is_tried_again_and_runs_into_the_same_place(tab, provider):
    limited = Reply(body={"error": "daily limit"}, status=429, headers={"Retry-After": "1"})
    prompt = provider.script(limited, stream(*words("At last.")))

    expect(tab.send(prompt).ended("error").answer).to_contain_text("daily limit")
    expect(tab.page.locator("#activity")).to_have_text(re.compile(r"Trying again at [\d:]+\s*$"))
    tab.shows(prompt, "At last.").ended()


def test_deleting_asks_first_and_cuts_from_there(api, tab):
    chat = converse(tab, "one", "two").chat(api)

    for choice in ("Cancel", "Delete"):
        assert len(chat.messages) == 4
        tab.button("Delete from here", tab.questions.last).click()
        tab.button(choice).click()

    tab.shows("one", "echo: one")
    tab.button("Delete chat").click()
    tab.button("Delete").click()
    expect(tab.page.get_by_text("What are you working on?")).to_be_visible()
    assert chat.request("GET").status_code == 404


def test_done_hides_a_chat_and_reopening_brings_it_back(api, tab):
    chat = converse(tab, "one").chat(api)

    tab.button("Mark done").click()
    expect(tab.page.locator("#threads a")).to_have_count(0)
    tab.page.locator("summary", has_text="Done").click()
    expect(tab.page.locator("#done-threads a")).to_have_text(["one"])
    tab.button("Reopen").click()

    expect(tab.page.locator("#threads a")).to_have_text(["one"])
    assert chat.thread["status"] == "idle"


def test_a_refused_message_keeps_its_text_and_can_be_recorded(api, tab):
    chat = converse(tab, "one").chat(api)
    chat.request("PATCH", "composer", attachments=[f"{api.name}/Gone"])
    expect(tab.page.locator("#composer")).to_contain_text("Gone")

    tab.send("Read this")

    expect(tab.refusal).to_contain_text("There is nothing at")
    expect(tab.composer).to_have_value("Read this")
    tab.button("Keep it in the chat").click()
    tab.shows("one", "echo: one", "Read this", "").ended("error")
    expect(tab.composer).to_have_value("")


def test_a_message_past_the_limit_stays_in_the_composer(tab):
    for length, words_shown in ((250_001, "250000"), (1_100_000, "too long")):
        tab.composer.evaluate("(box, length) => box.value = 'word '.repeat(length / 5 + 1)", length)
        tab.button("Send").click()

        expect(tab.refusal).to_contain_text(words_shown)
        assert len(tab.composer.input_value()) >= length


def test_text_sent_to_a_deleted_thread_is_not_lost(api, tab):
    converse(tab, "one").chat(api).request("DELETE")

    tab.send("Still there?")

    expect(tab.refusal).to_contain_text("There is nothing at")
    expect(tab.composer).to_have_value("Still there?")


def test_a_round_that_ends_elsewhere_is_announced(api, tab):
    api.ask("**Far** `off`", name="Elsewhere")

    expect(tab.page.locator("#toasts")).to_contain_text("“Elsewhere” is ready")
    expect(tab.page.locator("#toasts span")).to_have_text("echo: Far off")
    api.ask("case=cut")
    tab.button("Notifications").click()
    expect(tab.page.locator("#notifications strong")).to_have_text(
        ["“case=cut” did not complete", "“Elsewhere” is ready"]
    )
    until(lambda: tab.page.locator("#threads a").count() == 2)


def test_a_page_whose_scripts_failed_keeps_what_was_typed(api, open_tab):
    tab = open_tab(api.url, api)
    tab.page.route("**/composer.js", lambda route: route.abort())
    tab.page.reload()

    tab.composer.fill("Precious")
    tab.button("Send").click()

    expect(tab.composer).to_have_value("Precious")
    assert "Precious" not in tab.page.url


def test_times_are_in_the_readers_zone(api, open_tab):
    tab = open_tab(api.url, api, timezone_id="Asia/Kathmandu").live().send("one").ended()

    started = datetime.fromisoformat(tab.chat(api).messages[-1]["started_at"])
    local = started + timedelta(hours=5, minutes=45)
    expect(tab.answer.locator("time")).to_contain_text(f"{local:%H:%M:%S}")


def test_a_german_browser_gets_german(api, open_tab):
    page = open_tab(api.url, api, locale="de-DE").page

    page.get_by_role("textbox", name="Nachricht", exact=True).fill("case=length")
    page.get_by_role("button", name="Senden").click()

    expect(page.locator("article.answer")).to_contain_text("Token-Limit")
    expect(page.get_by_role("button", name="Erneut versuchen")).to_be_visible()
