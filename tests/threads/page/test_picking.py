"""The pickers, slash commands and completion."""

import pytest
from playwright.sync_api import expect

from bench.rig.processes import until
from tests.clients import Chat
from tests.harnesses.runtimes import set_up


@pytest.fixture
def draft(api):
    return Chat(api, f"{api.name}/_Thread/ThreadComposer")


def put(api, path, node_type, **content):
    node = {"node_type": node_type, "name": path.rpartition("/")[2], "content": content}
    api.put(f"/nodes/{path}", json=node).raise_for_status()
    return path


def picker(tab, name):
    return tab.page.locator(f"#composer select[name={name}]")


def suggestions(tab):
    return tab.page.get_by_role("listbox", name="Suggestions").locator("bdi")


def test_picks_reach_the_round_and_other_devices(api, open_tab, provider):
    poet = put(api, f"{api.name}/Agent/Poet", "Agent", category="Arts", instructions="Rhyme.")
    tab, other = (open_tab(api.url, api).live() for _ in range(2))
    expect(picker(tab, "agent").locator("optgroup[label=Arts]")).to_have_text("Poet")
    expect(picker(tab, "harness")).to_be_hidden()

    picker(tab, "agent").select_option(label="Poet")
    picker(tab, "effort").select_option(label="High effort")
    expect(picker(other, "agent")).to_have_value(poet)
    answer = tab.send(api.name).ended().chat(api).answer

    assert (answer["agent"], answer["effort"]) == (poet, "high")
    picker(tab, "agent").select_option(label="Assistant")
    expect(picker(other, "agent")).to_have_value("")


def test_a_pick_made_through_the_api_shows_in_any_spelling(tab, draft):
    draft.compose(agent="Agent/Researcher", model="unlisted", harness="Harness/meshweaver")

    expect(picker(tab, "agent")).to_have_value("Researcher")
    expect(picker(tab, "model")).to_have_value("unlisted")
    expect(picker(tab, "harness")).to_have_value("MeshWeaver")


def test_a_link_preselects_an_agent_for_that_chat_alone(api, open_tab, draft):
    set_up(api, "ClaudeCode")
    draft.compose(harness="ClaudeCode")
    tab = open_tab(f"{api.url}/?agent=Agent/Researcher", api).live()

    chat = tab.send("Look it up").ended().chat(api)

    assert (chat.answer["agent"], chat.answer["harness"]) == ("Researcher", "MeshWeaver")
    expect(picker(tab, "agent")).to_have_value("Researcher")
    assert draft.get("composer")["agent"] is None
    assert api.page("/?agent=Nobody").status_code == 404


def test_a_harness_brings_its_own_pickers_and_commands_and_they_fit_a_phone(api, open_tab, draft):
    set_up(api, "ClaudeCode")
    tab = open_tab(api.url, api, viewport={"width": 320, "height": 600}).live()
    expect(tab.button("Send")).to_be_in_viewport(ratio=1)
    expect(tab.send("/logout").refusal).to_contain_text("has no /logout")

    tab.send("/harness claude code")
    expect(picker(tab, "agent")).to_be_hidden()
    expect(picker(tab, "model")).to_be_hidden()
    picker(tab, "effort").select_option("max")
    tab.send("/logout")
    expect(tab.page.get_by_text("/logout is done.")).to_be_visible()
    assert not any(each["logged_in"] for each in api.get("/harnesses").json()["results"])

    tab.send("/login").page.get_by_label("Your key").fill("sk-new")
    tab.button("Log in").click()
    expect(tab.live().composer).to_have_value("")
    picker(tab, "harness").select_option(label="MeshWeaver")
    until(lambda: draft.get("composer")["effort"] is None)
    assert api.get("/threads").json()["results"] == []


def test_a_key_after_login_is_never_stored_or_sent(api, open_tab, draft):
    tab, frames = open_tab(api.url, api), []
    tab.page.on("websocket", lambda socket: socket.on("framesent", lambda f: frames.append(f)))
    tab.page.reload()
    tab.live().composer.fill("/login")
    until(lambda: draft.get("composer")["text"] == "/login")

    tab.composer.press_sequentially(" sk-secret")
    expect(tab.refusal).to_contain_text("never saved or sent")
    until(lambda: draft.get("composer")["text"] == "")
    assert "sk-" not in tab.page.evaluate("JSON.stringify(sessionStorage)")
    tab.composer.press("Enter")

    expect(tab.refusal).to_contain_text("That was dropped")
    expect(tab.composer).to_have_value("")
    assert frames
    assert "sk-" not in "".join(frames)
    for refused in (
        api.post("/threads", json={"text": " /LOGIN\nsk-secret"}),
        draft.request("PATCH", "composer", text="/login sk-secret"),
    ):
        assert (refused.status_code, "sk-secret" in refused.text) == (400, False)


def test_commands_complete_in_a_combobox_that_leaves_an_imes_enter_alone(tab, draft):
    tab.composer.press_sequentially("/ag")
    expect(suggestions(tab)).to_have_text(["/agent"])
    expect(tab.page.get_by_role("combobox", name="Message")).to_have_attribute(
        "aria-activedescendant", "completion-0"
    )
    tab.composer.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    tab.composer.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    expect(tab.composer).to_have_value("/ag")

    tab.composer.press("Tab")
    expect(suggestions(tab)).to_have_text(["Assistant", "Researcher", "Worker"])
    tab.composer.press("ArrowUp")
    tab.composer.press("Enter")

    until(lambda: draft.get("composer")["agent"] == "Worker")
    expect(tab.page.get_by_role("textbox", name="Message", exact=True)).to_have_value("")
    expect(tab.send("/model no-such").refusal).to_contain_text("Nothing in the list of /model")
    expect(tab.composer).to_have_value("/model no-such")


def test_other_text_after_a_slash_is_a_message_and_clear_starts_anew(api, tab):
    for text in ("/etc/hosts", "/clear the table", "/model/weights.bin is gone"):
        expect(tab.send(text).answer_text).to_have_text(f"echo: {text}")
        tab.ended()
    chat = tab.chat(api)

    tab.send("/clear")

    expect(tab.page.get_by_text("What are you working on?")).to_be_visible()
    assert (len(chat.messages), chat.get("composer")["text"]) == (6, "")


def test_a_skill_completes_and_is_enclosed(api, tab, provider):
    put(api, f"{api.name}/Skill/Haiku", "Skill", instructions="Five, seven, five.")
    tab.composer.press_sequentially("/haik")
    expect(suggestions(tab)).to_have_text(["/Haiku"])

    tab.composer.press("Enter")
    tab.composer.press_sequentially(api.name)
    tab.composer.press("Enter")

    tab.ended()
    assert "Five, seven, five." in provider.history(f"/Haiku {api.name}")[0][1]


def test_a_path_completes_folder_by_folder_and_is_quoted(api, tab, space, provider):
    api.write(f"{space}/Road map", "Ship in May.")
    tab.composer.press_sequentially("See @team")
    suggestions(tab).get_by_text(f"{space}/").click()
    expect(suggestions(tab)).to_have_text(["Road map"])

    tab.composer.press("Enter")
    expect(tab.composer).to_have_value(f'See @"{space}/Road map" ')
    tab.composer.press("Enter")

    tab.ended()
    assert "Ship in May." in provider.history(space)[0][1]


def test_only_readable_paths_are_offered_and_a_name_finds_them_anywhere(api, stranger):
    def offered(typed):
        reply = api.page(f"/completions/mentions?typed={typed}").raise_for_status()
        return [each["text"] for each in reply.json()["results"]]

    mine = api.write(f"{api.name}/Deep/Down/Überblick!")
    shared = stranger.write(f'{stranger.name}/Überblick "2"')
    stranger.write(f"{stranger.name}/Überblick 3")
    stranger.share(shared, api)
    api.ask("Überblick")

    assert sorted(offered("überb")) == sorted([f'@"{mine}"', f"@({shared})"])
    assert offered(f"{stranger.name}/") == [f"@({shared})"]
    assert offered(f"{api.name}/") == [f"@{api.name}/Deep/"]
    assert offered("%00") == offered("a*:(") == offered("x" * 3000) == []


def test_a_sentence_about_a_login_page_is_sent_as_text(tab):
    tab.send("/login returns an error").shows(
        "/login returns an error", "echo: /login returns an error"
    )
