"""The admin's pages for limits, models, usage and live rounds, on a site of their own."""

import csv
import io

import pytest
from playwright.sync_api import expect

from bench.rig.processes import until
from bench.rig.site import Site
from tests.clients import Api
from tests.providers.scripted import refusal, stream, words
from tests.providers.server import DAILY_LIMIT, ScriptedServer

LIVE, USAGE = "/admin/threads/worker/", "/admin/threads/spending/"
FORMULA = "=1+1;@A1"
COUNTED = {"choices": [], "usage": {"prompt_tokens": 900_000, "completion_tokens": 100_000}}


@pytest.fixture(scope="module")
def provider():
    server = ScriptedServer(["scripted", "large", "dear", FORMULA])
    yield server
    server.close()


@pytest.fixture(scope="module")
def site(mode, provider):
    with Site(mode, provider.env | {"MESH_TITLES": "off"}) as running:
        yield running
        assert "Traceback" not in running.logs


@pytest.fixture(scope="module")
def accounts(site):
    return iter(site.accounts(10))


@pytest.fixture(scope="module")
def boss(site, accounts):
    with Api(site.url, next(accounts)) as client:
        site.manage("createtoken", client.name, "--admin")
        until(lambda: "large" in client.get("/models").text)
        yield client


def add_model(open_tab, boss, model, restricted=False, **prices):
    page = open_tab(f"{boss.url}/admin/harnesses/modelterms/add/", boss).page
    page.locator("[name=provider]").select_option(index=1)
    for name, value in {"model": model, **prices}.items():
        page.locator(f"[name={name}]").fill(value)
    page.locator("[name=restricted]").set_checked(restricted)
    page.locator("[name=_save]").click()
    expect(page.get_by_text("was added successfully")).to_be_visible()


def test_the_live_view_follows_stops_and_retries_rounds_and_quotes_none(
    boss, api, open_tab, provider
):
    page = open_tab(boss.url + LIVE, boss).page
    expect(page.locator("#workers")).to_contain_text("Alive")
    rejected, fine = refusal(400, "bad", "About the confidential plan."), stream(*words("Fine."))
    chats = {
        "running": api.start(f"confidential {provider.pauses('Confidential')[0]}"),
        "parked": api.ask(f"confidential {provider.script(DAILY_LIMIT, fine)}"),
        "failed": api.ask(f"confidential {provider.script(rejected, fine)}"),
    }
    rows = {name: page.locator(f"#{name} tr", has_text=api.name) for name in chats}

    expect(rows["running"]).to_be_visible()
    expect(rows["parked"]).to_contain_text("daily_limit")
    expect(rows["failed"]).to_contain_text("rejected")
    assert "confidential" not in page.content().lower()
    for name, button in {"running": "Stop", "parked": "Retry", "failed": "Retry"}.items():
        with page.expect_navigation():
            rows[name].get_by_role("button", name=button).click()
        expect(rows[name]).to_have_count(0)

    ends = [chat.settled().answer["status"] for chat in chats.values()]
    assert ends == ["cancelled", "completed", "completed"]


def test_prices_reach_the_charts_the_csv_and_the_users_own_page(boss, api, open_tab, provider):
    add_model(open_tab, boss, "large", input_price="3", output_price="15")
    prompt = provider.script(stream(*words("Done."), after=[COUNTED]))
    for model in ("large", FORMULA):
        api.ask(prompt, model=model).request("DELETE").raise_for_status()

    page = open_tab(f"{boss.url}{USAGE}?user={api.name}&measure=cost", boss).page
    expect(page.get_by_role("row").filter(has_text=api.name)).to_contain_text("4.20 2,000,000")
    expect(page.locator(".chart rect")).to_have_attribute("height", "100.00%")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()

    rows = csv.DictReader(io.StringIO(download.value.path().read_text()))
    assert [(row["username"], row["model"], row["cost"]) for row in rows] == [
        (api.name, "'=1+1;'@A1", "0"),
        (api.name, "large", "4.2"),
    ]
    own = api.page("/account/usage").text
    assert "Cost: 4.20." in own
    assert "<td>large " in own
    assert "env-openai" not in own
    assert "4.20" not in boss.page("/account/usage").text


def test_a_restricted_model_is_neither_listed_nor_reached(boss, api, open_tab, provider):
    add_model(open_tab, boss, "dear", restricted=True)

    assert "dear" not in [model["model"] for model in api.get("/models").json()["results"]]
    assert "may not use this model" in api.ask(f"@model/dear {api.name}").answer["error"]
    assert provider.requests(api.name) == []


def test_a_user_sees_their_limit_and_raising_it_answers_what_waited(boss, api, open_tab):
    page = open_tab(f"{boss.url}/admin/threads/budget/add/", boss).page
    page.locator(".field-user .select2-selection").click()
    page.get_by_role("searchbox").last.fill(api.name)
    page.get_by_role("option", name=api.name).click()
    page.locator("[name=tokens]").fill("1")
    page.locator("[name=_continue]").click()
    expect(page.get_by_text("was added successfully")).to_be_visible()
    chat = api.ask("one").submit("two").settled()
    assert "It lifts at 00:00 UTC" in chat.answer["error"]
    assert " of 1 tokens." in api.page("/account/usage").text

    page.locator("[name=tokens]").fill("1000000")
    page.locator("[name=_save]").click()

    until(lambda: chat.texts == ["one", "echo: one", "two", "echo: two"])


def test_the_dashboards_need_their_permissions_and_name_a_bad_span(site, boss, api):
    script = f"User.objects.filter(username={api.name!r}).update(is_staff=True)"
    site.manage("shell", "-c", script)

    assert [api.page(address).status_code for address in (LIVE, USAGE, USAGE + "?csv")] == [403] * 3
    assert "Choose from 1 to 366 days." in boss.page(USAGE + "?first=0001-01-01&csv").text
