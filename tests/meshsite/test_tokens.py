from dataclasses import replace

import pytest
from playwright.sync_api import expect

from bench.rig.processes import until
from tests.clients import Api


@pytest.fixture
def page(api, open_tab):
    return open_tab(f"{api.url}/account/tokens", api).page


def create(page, api, name, access):
    page.get_by_role("textbox", name="Name").fill(name)
    page.get_by_label("Access").select_option(label=access)
    page.get_by_role("button", name="Create token").click()
    return Api(api.url, replace(api.account, token=page.get_by_label("New token").input_value()))


def test_a_read_only_token_is_shown_once_and_changes_nothing(api, page):
    path = api.write(f"{api.name}/Plan")
    with create(page, api, "Dashboard", "Read only") as reader:
        assert reader.can_read(path)
        for method in ("PUT", "PATCH", "DELETE"):
            refused = reader.request(method, f"/nodes/{path}", json={})
            assert (refused.status_code, refused.json()["code"]) == (403, "forbidden")
        assert reader.post("/threads", json={"text": "hi"}).status_code == 403

    until(lambda: "Not used yet" not in api.page("/account/tokens").text)
    assert reader.account.token not in api.page("/account/tokens").text


def test_revoking_ends_that_tokens_streams_and_no_others(api, page):
    path = api.write(f"{api.name}/Plan")
    address = f"/nodes/{path}/-/events"
    with create(page, api, "Script", "Read and write") as script:
        with script.events(address) as ending, api.events(address) as lasting:
            assert next(ending)[0] == next(lasting)[0] == "snapshot"
            page.get_by_role("listitem").filter(has_text="Script").get_by_role("button").click()
            assert list(ending) == []
            api.write(path, "More")
            assert next(lasting)[0] == "patch"
        assert script.get("/threads").status_code == 401


def test_expiry_ends_a_token_and_its_streams(site, api, page):
    expire = f"ApiToken.objects.filter(user__username={api.name!r}).update(expires_at='2020-01-01')"
    with api.events(f"/nodes/{api.name}/-/events") as events:
        next(events)
        site.manage("shell", "-c", expire)
        assert list(events) == []
    assert api.get("/threads").status_code == 401
    page.reload()
    expect(page.locator("main").get_by_role("listitem")).to_contain_text("Expired")
