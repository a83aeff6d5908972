import httpx2
import pytest
from playwright.sync_api import expect


def put(api, path, kind="Agent", **content):
    api.put(f"/nodes/{path}", json={"node_type": kind, "content": content}).raise_for_status()
    return path


def content(api, path):
    return api.get(f"/nodes/{path}").raise_for_status().json()["content"]


def row(page, name):
    return page.locator("main li").filter(has=page.get_by_role("link", name=name, exact=True))


def field(page, name):
    return page.get_by_role("textbox", name=name)


def box(page, group, name):
    return page.get_by_role("group", name=group).get_by_role("checkbox", name=name)


def save(tab):
    tab.button("Save").click()
    tab.page.wait_for_url("**/agents")


def test_an_agent_is_made_edited_and_shared(api, stranger, tab, open_tab):
    page, path = tab.page, f"{api.name}/Agent/Légal <b>"
    page.get_by_role("link", name="Agents").click()
    page.get_by_role("link", name="New agent").click()

    field(page, "Name").fill("Légal <b>")
    field(page, "Description").fill("Checks <i>contracts</i>.")
    field(page, "Instructions").fill("\nBe exact.\n</textarea>")
    field(page, "Category").fill("Law")
    page.get_by_label("Model").fill("large")
    box(page, "Tools", "Search the workspace").uncheck()
    box(page, "Tools", "Edit passages").check()
    box(page, "Delegates to", "Researcher").check()
    box(page, "Hands off to", "Any agent").check()
    save(tab)

    made = {
        "description": "Checks <i>contracts</i>.",
        "instructions": "\nBe exact.\n</textarea>",
        "category": "Law",
        "model": "large",
        "tools": ["get", "edit_content"],
        "delegates": ["Agent/Researcher"],
        "handoffs": ["*"],
    }
    assert content(api, path) == made
    mine = row(page, "Légal <b>")
    expect(mine).to_contain_text("Checks <i>contracts</i>.")

    mine.get_by_role("link", name="Edit").click()
    box(page, "Hands off to", "Any agent").uncheck()
    save(tab)
    assert content(api, path) == made | {"handoffs": []}

    assert "Légal" not in stranger.page("/agents").text
    tab.button("Share", mine).click()
    field(page, "Who").fill(stranger.name)
    tab.button("Add").click()
    expect(page.locator(".grants")).to_contain_text(stranger.name)
    theirs = row(open_tab(f"{stranger.url}/agents", stranger).page, "Légal <b>")
    expect(theirs.get_by_role("link")).to_have_text(["Légal <b>", "Duplicate", "Chat"])
    expect(theirs.get_by_role("link", name="Chat")).to_have_attribute(
        "href", f"/?agent={api.name}/Agent/L%C3%A9gal%20%3Cb%3E"
    )


def test_a_shipped_agent_is_duplicated_into_a_space(api, stranger, space, open_tab):
    stranger.put(f"/nodes/Read {api.name}", json={"node_type": "Space"}).raise_for_status()
    stranger.share(f"Read {api.name}", api)
    tab = open_tab(f"{api.url}/agents", api)

    row(tab.page, "Worker").get_by_role("link", name="Duplicate").click()
    place = tab.page.get_by_label("Place")
    expect(place.locator("option")).to_have_text(["Your home", f"{space}, for all its readers"])
    place.select_option(space)
    save(tab)

    delegates = {"delegates": ["Agent/Researcher", "Agent/Worker"]}
    assert content(api, f"{space}/Agent/Worker copy") == content(api, "Agent/Worker") | delegates


def test_a_refused_skill_keeps_what_was_typed(api, open_tab):
    put(api, f"{api.name}/Skill/taken", "Skill")
    tab = open_tab(f"{api.url}/skills/new", api)
    field(tab.page, "Instructions").fill("Three bullets.")

    refusals = {"two words": "space", "a/b": "slash", "..": "path", "_x": "reserved"}
    for name, why in (refusals | {"taken": "already"}).items():
        field(tab.page, "Name").fill(name)
        tab.button("Save").click()
        expect(tab.page.get_by_role("alert")).to_contain_text(why)
    field(tab.page, "Name").fill("summary")
    save(tab)

    expect(row(tab.page, "/summary")).to_be_visible()
    assert content(api, f"{api.name}/Skill/summary")["instructions"] == "Three bullets."


@pytest.mark.parametrize("kind", ["Agent", "Skill"])
def test_two_edits_at_once_are_shown_and_neither_is_lost(api, open_tab, kind):
    path = put(api, f"{api.name}/{kind}/editor", kind, instructions="Start")
    tab = open_tab(f"{api.url}/{kind.lower()}s/{path}/-/edit", api)

    put(api, path, kind, instructions="Theirs")
    field(tab.page, "Instructions").fill("Mine")
    tab.button("Save").click()

    expect(tab.page.locator(".diff :is(del, ins)")).to_contain_text(["Theirs", "Mine"])
    assert content(api, path)["instructions"] == "Theirs"
    save(tab)
    assert content(api, path)["instructions"] == "Mine"


def test_an_editor_keeps_the_delegates_that_they_cannot_read(api, stranger, open_tab):
    private = put(api, f"{api.name}/Agent/Private")
    path = put(api, f"{api.name}/Agent/Lead", delegates=[private, "By name"])
    api.share(path, stranger, "editor")
    tab = open_tab(f"{stranger.url}/agents/{path}/-/edit", stranger)

    field(tab.page, "Description").fill("Leads.")
    save(tab)

    assert content(api, path)["description"] == "Leads."
    assert content(api, path)["delegates"] == [private, "By name"]


def test_only_editors_reach_the_editor_and_its_form(api, stranger):
    path = put(api, f"{api.name}/Agent/Mine", instructions="Confidential")
    document = api.write(f"{api.name}/Plan")

    def post(address, **fields):
        cookies = {"sessionid": stranger.account.session, "csrftoken": "a" * 32}
        data = {"csrfmiddlewaretoken": "a" * 32, "name": "Theirs", **fields}
        return httpx2.post(stranger.url + address, data=data, cookies=cookies, verify=False).text

    assert stranger.page(f"/agents/{path}/-/edit").status_code == 404
    assert stranger.page(f"/agents/new?from={path}").status_code == 404
    assert "There is nothing at" in post(f"/agents/{path}/-/save")
    assert "There is nothing at" in post("/agents/create", place=api.name)
    assert "not change it" in post("/agents/Agent/Assistant/-/save")
    assert "tools.0" in post("/agents/create", tools="shell")
    api.share(path, stranger)
    assert stranger.page(f"/agents/{path}/-/edit").status_code == 403
    assert "not change it" in post(f"/agents/{path}/-/save")
    assert api.page(f"/agents/{document}/-/edit").status_code == 404
    assert content(api, path) == {"instructions": "Confidential"}
