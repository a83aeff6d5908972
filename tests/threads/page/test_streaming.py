from playwright.sync_api import expect

from bench.rig.processes import until
from nodes.markdown.render import render
from tests.providers.scripted import Gate, Reply, delta, pieces, stream, words

MARKDOWN = (
    "# Stock 🚀\n\nSome **bold** words.\n\n| Fruit | Count |\n|---|---|\n| Pear | 4 |\n\n"
    + "```py\n"
    + "".join(f"line_{number} = '<{number}>'\n" for number in range(200))
    + "```\n\n- one\n- two\n\nThe end."
)


def test_what_streams_in_equals_the_whole_rendering_and_a_reload(tab, provider):
    gate = Gate()
    chunks = [MARKDOWN[start : start + 23] for start in range(0, len(MARKDOWN), 23)]
    tab.send(provider.script(Reply(stream(*pieces(*chunks), gate).frames, pause=0.01)))

    expect(tab.answer_text).to_contain_text("The end.")
    assert tab.holds(tab.answer_text, render(MARKDOWN))
    gate.set()
    live = tab.ended().page.inner_text("#conversation")
    tab.page.reload()
    assert tab.live().page.inner_text("#conversation") == live
    assert tab.holds(tab.answer_text, render(MARKDOWN))


def test_closing_the_tab_stops_nothing_and_others_go_on_live(site, api, tab, open_tab, provider):
    first, second = Gate(), Gate()
    prompt = provider.script(stream(*words("One"), first, *words(" two"), second, *words(" three")))
    chat = tab.send(prompt).shows(prompt, "One").chat(api)

    tab.page.close()
    first.set()
    chat.streamed("One two")
    tabs = [
        open_tab(url + chat.thread["url"], api).shows(prompt, "One two") for url in site.urls * 2
    ]
    second.set()

    for each in tabs:
        each.shows(prompt, "One two three").ended()


def test_stop_keeps_the_partial_text_and_closes_the_providers_connection(tab, provider):
    prompt, _ = provider.pauses()
    tab.send(prompt).shows(prompt, "First part.")

    tab.button("Stop").click()

    tab.ended("cancelled").shows(prompt, "First part.")
    expect(tab.answer).to_contain_text("Stopped")
    expect(tab.button("Stop")).to_be_hidden()
    until(lambda: not provider.requests(prompt)[0]["open"])


def test_a_message_typed_during_a_round_shows_as_queued_and_runs_next(tab, provider):
    prompt, gate = provider.pauses()
    tab.send(prompt).shows(prompt, "First part.").send("Next")

    expect(tab.questions.last).to_contain_text("Queued")
    gate.set()

    tab.shows(prompt, "First part. Second part.", "Next", "echo: Next").ended()


def test_reasoning_folds_away_and_an_open_fold_stays_open(tab, provider):
    gate = Gate()
    tab.send(provider.script(stream(delta(reasoning_content="Let me see."), gate, *words("Yes."))))

    tab.answer.get_by_text("Reasoning").click()
    gate.set()

    expect(tab.ended().answer.get_by_text("Let me see.")).to_be_visible()
    expect(tab.answer_text).to_have_text("Yes.")


def test_the_view_and_a_selection_stay_put_while_text_arrives(tab, provider):
    lines, more, end = "".join(f"Sentence {n}.\n\n" for n in range(80)), Gate(), Gate()
    tab.send(provider.script(stream(*pieces(lines), more, *pieces(lines, "Last"), end)))
    expect(tab.page.get_by_text("Sentence 79.")).to_be_in_viewport()
    scroller, chosen = tab.page.locator("#scroller"), tab.page.get_by_text("Sentence 10.")
    chosen.scroll_into_view_if_needed()
    chosen.select_text()
    expect(tab.page.get_by_text("Sentence 79.")).not_to_be_in_viewport()
    top = scroller.evaluate("element => element.scrollTop")

    more.set()
    expect(tab.answer_text).to_contain_text("Last")
    end.set()
    tab.ended()

    assert scroller.evaluate("element => element.scrollTop") == top
    assert tab.page.evaluate("getSelection().toString()") == "Sentence 10."


def test_users_and_models_text_stays_text(api, tab):
    text = '<img src=x onerror="throw 1"> <hx-partial id="chat">x</hx-partial> List<String> {{ 7 }}'

    tab.send(text).shows(text, f"echo: {text}").ended()

    assert tab.page.locator("main img, #threads img").count() == 0
    tab.page.reload()
    tab.shows(text, f"echo: {text}")


def test_a_long_thread_opens_at_its_end_and_scrolls_back_to_its_start(api, open_tab):
    chat = api.ask("The very first")
    for number in range(249):
        chat.post("failures", message_id=f"m{number}", text=f"Message {number}", error="No")

    tab = open_tab(api.url + chat.thread["url"], api)

    expect(tab.page.get_by_text("Message 248")).to_be_in_viewport()
    assert tab.texts.count() == 50
    until(lambda: tab.page.evaluate("scroller.scrollTop = 0") or tab.texts.count() == 500)
    expect(tab.texts.first).to_have_text("The very first")
    tab.send("One more")
    expect(tab.answer_text).to_have_text("echo: One more")
    expect(tab.answer_text).to_be_in_viewport()


def test_a_restart_mid_answer_needs_no_reload_and_loses_nothing(own_site, open_tab, provider):
    site, api = own_site()
    prompt, gate = provider.pauses()
    tab = open_tab(api.url, api).send(prompt).shows(prompt, "First part.")

    site.webs[0].kill()
    expect(tab.page.get_by_text("Reconnecting")).to_be_visible()
    tab.send("Sent meanwhile")
    gate.set()
    site.webs[0].start()

    tab.shows(prompt, "First part. Second part.", "Sent meanwhile", "echo: Sent meanwhile").ended()
    expect(tab.page.get_by_text("Reconnecting")).to_be_hidden()
    assert provider.history("Sent meanwhile")[0] == ("user", prompt)
    thread = tab.chat(api).thread
    assert (thread["status"], thread["branches"]) == ("idle", [])
