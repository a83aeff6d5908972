import re

import httpx2
from playwright.sync_api import expect

from bench.rig.processes import free_port, until
from tests.providers.scripted import WRONG_KEY

KEY = "sk-very-secret-key"
PASSWORD = "a long walk home"


def setup_link(site):
    if site.mode == "cluster":
        return site.url + re.search(r"/setup/\w+", site.manage("setuplink").stdout)[0]
    return until(lambda: re.search(r"http\S+/setup/\w+", site.webs[0].output))[0]


def test_from_the_printed_link_to_the_first_answer(own_site, open_tab, provider):
    site, member = own_site(OPENAI_BASE_URL="", MESH_MODEL="")
    link = setup_link(site)
    assert httpx2.get(f"{site.url}/setup/guess").status_code == 404

    tab = open_tab(link)
    page = tab.page
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").first.fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    tab.button("Create admin").click()
    expect(page.get_by_role("heading", name="Model provider")).to_be_visible()
    assert httpx2.get(link).status_code == 404

    page.goto(site.url)
    expect(tab.send("Too early").ended("error").answer).to_contain_text(
        "No model provider is set up"
    )
    early = page.url

    page.get_by_role("link", name="Settings").click()
    page.get_by_role("link", name="Model provider").click()
    tab.button("OpenRouter").click()
    expect(page.get_by_label("Address")).to_have_value("https://openrouter.ai/api/v1")
    for address, said in (
        (f"http://127.0.0.1:{free_port()}/v1", "could not be reached"),
        (provider.url.removesuffix("/v1"), "does not know this model or this address"),
        (f"{provider.url}/", "Connected. It has 1 model."),
    ):
        page.get_by_label("Address").fill(address)
        tab.button("Test and list models").click()
        expect(page.locator("#result")).to_contain_text(said)
    page.get_by_label("API key").fill(WRONG_KEY)  # It lists models for any key, as OpenRouter does.
    tab.button("Save and start chatting").click()
    expect(page.locator("#result")).to_contain_text("refused the API key")
    page.get_by_label("API key").fill(f" {KEY} ")
    tab.button("Test and list models").click()
    tab.button("Save and start chatting").click()
    expect(page.get_by_text("What are you working on?")).to_be_visible()

    page.goto(early)
    tab.live().button("Try again").click()
    tab.shows("Too early", "echo: Too early")
    assert provider.requests("Too early")[-1]["headers"]["Authorization"] == f"Bearer {KEY}"
    page.goto(f"{site.url}/provider")
    stored = site.manage("dumpdata", "harnesses").stdout
    assert provider.url in stored
    assert KEY not in page.content() + stored + site.logs
    cookies = {"sessionid": member.account.session}
    assert httpx2.get(f"{site.url}/provider", cookies=cookies).status_code == 403


def test_the_defaults_are_closed(site):
    assert httpx2.get(site.url).headers["Location"] == "/login?next=/"
    assert "DEBUG" not in httpx2.get(f"{site.url}/nothing").text
    assert (
        "default-src 'self'" in httpx2.get(f"{site.url}/login").headers["Content-Security-Policy"]
    )
    assert httpx2.get(f"{site.url}/login", headers={"Host": "rebound.example"}).status_code == 400
    assert httpx2.get(f"{site.url}/healthz", headers={"Host": "10.0.0.7"}).status_code == 200
