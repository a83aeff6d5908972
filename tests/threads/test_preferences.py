import json

from playwright.sync_api import expect


def test_preferences_reach_the_model_and_are_one_users_alone(api, stranger, provider):
    wanted = {"instructions": "Call me Captain.", "temperature": 0, "max_tokens": 77}
    assert api.patch("/settings", json=wanted).json() == wanted
    api.share(api.name, stranger)

    api.ask(api.name)
    stranger.ask(stranger.name)

    mine, theirs = (provider.requests(each.name)[0]["body"] for each in (api, stranger))
    assert (mine["temperature"], mine["max_tokens"]) == (0, 77)
    assert "Call me Captain." in mine["messages"][0]["content"]
    assert "temperature" not in theirs
    assert "Captain" not in json.dumps(theirs)
    assert not stranger.can_read(f"{api.name}/_Thread/ThreadPreferences")


def test_a_bad_value_is_refused_by_name_and_null_clears_one(api):
    api.patch("/settings", json={"temperature": 0.5, "max_tokens": 9})

    for name, value in (("temperature", 2.1), ("max_tokens", 0), ("instructions", "x" * 20_001)):
        refused = api.patch("/settings", json={name: value})
        assert refused.is_client_error
        assert name in refused.json()["detail"]

    api.patch("/settings", json={"max_tokens": None})
    assert api.get("/settings").json() == {
        "instructions": "",
        "temperature": 0.5,
        "max_tokens": None,
    }


def test_the_settings_page_saves_and_leads_on(api, tab):
    page = tab.page
    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Personal instructions").fill("Be brief.\nBe kind.")
    page.get_by_label("Temperature").fill("0.3")
    tab.button("Save").click()

    expect(page.get_by_text("Saved.")).to_be_visible()
    saved = {"instructions": "Be brief.\nBe kind.", "temperature": 0.3, "max_tokens": None}
    assert api.get("/settings").json() == saved
    expect(page.get_by_label("Temperature")).to_have_value("0.3")
    page.get_by_role("link", name="Harnesses").click()
    expect(page.get_by_role("heading", name="Claude Code")).to_be_visible()
