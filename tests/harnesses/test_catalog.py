"""Installing harnesses and logging in to them, through the API and the pages."""

import pytest
from playwright.sync_api import expect

KEY = "sk-dummy-never-shown"


def listed(api, harness):
    return next(each for each in api.get("/harnesses").json()["results"] if each["id"] == harness)


def test_the_harnesses_are_nodes_that_everyone_reads_and_nobody_writes(api):
    nodes = [api.get(f"/nodes/Harness/{n}").json() for n in ("MeshWeaver", "ClaudeCode", "Copilot")]

    assert [node["name"] for node in nodes] == ["MeshWeaver", "Claude Code", "GitHub Copilot"]
    assert [node["content"]["supports_agent_selection"] for node in nodes] == [True, False, False]
    assert nodes[1]["content"]["commands"] == ["login", "logout"]
    assert api.patch("/nodes/Harness/Copilot", json={"name": "Mine"}).status_code == 403


def test_a_harness_is_installed_while_its_node_is_in_the_home(api, stranger):
    path = f"/nodes/{api.name}/Harness/ClaudeCode"

    assert [api.put("/harnesses/claudecode/install").status_code for _ in range(2)] == [204, 204]

    assert api.get(path).json()["node_type"] == "Harness"
    assert [listed(user, "ClaudeCode")["installed"] for user in (api, stranger)] == [True, False]
    api.delete(path).raise_for_status()
    assert not listed(api, "ClaudeCode")["installed"]


def test_a_key_is_its_users_alone_and_never_comes_back(api, stranger, site):
    api.put("/harnesses/Copilot/install")

    assert api.put("/harnesses/Copilot/login", json={"key": f" {KEY}\n"}).status_code == 204

    assert [listed(user, "Copilot")["logged_in"] for user in (api, stranger)] == [True, False]
    dump = site.manage("dumpdata", "harnesses.Login").stdout
    pages = [api.page(address).text for address in ("/harnesses", "/harnesses/Copilot/login")]
    assert "sealed_key" in dump
    assert KEY not in "".join([dump, *pages, api.get("/harnesses").text, site.logs])


@pytest.mark.parametrize("way", ["login", "install"])
def test_logging_out_or_uninstalling_removes_the_key(api, way):
    api.put("/harnesses/Copilot/install")
    api.put("/harnesses/Copilot/login", json={"key": KEY})

    assert api.delete(f"/harnesses/Copilot/{way}").status_code == 204

    state = listed(api, "Copilot")
    assert (state["logged_in"], state["installed"]) == (False, way == "login")


@pytest.mark.parametrize(
    ("method", "address", "body", "status"),
    [
        ("PUT", "Nothing/install", None, 404),
        ("DELETE", "MeshWeaver/install", None, 400),
        ("PUT", "MeshWeaver/login", {"key": KEY}, 400),
        ("PUT", "Copilot/login", {"key": ""}, 400),
        ("PUT", "Copilot/login", {"key": f"{KEY}\nPATH=/tmp"}, 400),
        ("PUT", "Copilot/login", {"key": KEY * 200}, 400),
        ("PUT", "Copilot/login", {"key": KEY, "url": "http://127.0.0.1"}, 400),
    ],
)
def test_what_cannot_be_done_is_refused(api, method, address, body, status):
    response = api.request(method, f"/harnesses/{address}", json=body)

    assert response.status_code == status
    assert KEY not in response.text
    assert not listed(api, "Copilot")["logged_in"]


def test_installing_overwrites_no_document(api):
    path = api.write(f"{api.name}/Harness/Copilot", "Mine")

    assert api.put("/harnesses/Copilot/install").status_code == 409
    assert api.get(f"/nodes/{path}").json()["content"] == {"text": "Mine"}


def test_a_user_installs_logs_in_and_uninstalls_on_the_page(open_tab, api):
    page = open_tab(api.url, api).page
    page.get_by_role("link", name="Settings").click()
    page.get_by_role("link", name="Harnesses").click()
    claude = page.get_by_role("region", name="Claude Code")
    expect(page.get_by_role("region", name="GitHub Copilot")).to_contain_text("runtime is missing")

    claude.get_by_role("button", name="Install").click()
    claude.get_by_role("link", name="Log in").click()
    page.get_by_label("Your key").fill("two words")
    page.get_by_role("button", name="Log in").click()
    expect(page.get_by_role("alert")).to_contain_text("no spaces")
    expect(page.get_by_label("Your key")).to_have_value("")
    page.get_by_label("Your key").fill(KEY)
    page.get_by_role("button", name="Log in").click()
    expect(claude).to_contain_text("your key is stored")
    claude.get_by_role("button", name="Log out").click()
    expect(claude).to_contain_text("needs a key")
    claude.get_by_role("button", name="Uninstall").click()

    expect(claude).to_contain_text("Not installed")


def test_the_login_page_leads_back_only_within_the_site(api):
    def back(to):
        return api.page(f"/harnesses/Copilot/login?next={to}").text

    assert 'href="/search">Cancel' in back("/search")
    assert 'href="/harnesses">Cancel' in back("//elsewhere.invalid/")
