"""Admins manage providers, and users pick among them, on a real site."""

from contextlib import closing

import pytest
from django.contrib.auth.models import Permission
from playwright.sync_api import expect

from bench.rig.processes import until
from harnesses.models import Provider
from tests.providers.scripted import WRONG_KEY
from tests.providers.server import ScriptedServer

KEY, OWN_KEY = "sk-the-sites-secret", "sk-a-users-secret"


@pytest.fixture
def claude():
    with closing(ScriptedServer(["scripted"])) as server:
        yield server


def models(api):
    return [(model["id"], model["default"]) for model in api.get("/models").json()["results"]]


def test_an_admin_adds_a_provider_and_a_user_chats_through_it_with_their_key(
    own_site, open_tab, claude
):
    site, api = own_site()
    site.manage("createtoken", api.name, "--admin")
    listing = f"{site.url}/admin/harnesses/provider/"
    admin = open_tab(f"{listing}add/", api).page

    def save(**fields):
        for name, value in fields.items():
            admin.locator(f"[name={name}]").fill(value)
        admin.locator("[name=_save]").click()

    def test_connection(said):
        admin.get_by_role("row").filter(has_text="Claude").get_by_role("checkbox").check()
        admin.locator("select[name=action]").select_option("test")
        admin.locator("button[name=index]").click()
        expect(admin.locator(".messagelist")).to_contain_text(said)
        admin.get_by_role("link", name="Claude").last.click()

    admin.locator("[name=api]").select_option("anthropic")
    admin.locator("[name=own_keys]").select_option("allowed")
    save(name="Claude", base_url=f"{claude.url}/messages", key=WRONG_KEY)
    test_connection("refused the API key")
    save(key=KEY)
    test_connection("scripted answered")
    assert KEY not in admin.content()
    save(base_url=f"{claude.anthropic_url}/moved")
    expect(admin.get_by_text("Enter the key again")).to_be_visible()
    assert admin.goto(f"{listing}?encrypted_key__startswith=g").status == 400
    admin.goto(listing)
    admin.get_by_role("link", name="env-openai").click()
    save(default_model="scripted")
    expect(admin.get_by_text("was changed successfully")).to_be_visible()
    until(lambda: models(api) == [("env-openai::scripted", True), ("Claude::scripted", False)])

    tab = open_tab(site.url, api).live()
    tab.page.get_by_role("link", name="Settings").click()
    tab.page.get_by_role("link", name="Your API keys").click()
    for key, said in (("two words", "has no spaces"), (OWN_KEY, "Your key is in use.")):
        tab.page.get_by_label("Claude").fill(key)
        tab.button("Save").click()
        expect(tab.page.get_by_text(said)).to_be_visible()
        tab.is_accessible()
    seen = tab.page.content()
    tab.page.goto(site.url)
    tab.live().page.get_by_label("Model", exact=True).select_option("Claude::scripted")
    tab.send("Mine").shows("Mine", "echo: Mine")
    tab.page.goto(f"{site.url}/keys")
    tab.button("Remove").click()
    expect(tab.page.get_by_text("the site’s key is used")).to_be_visible()
    api.ask("Theirs", model="Claude::scripted")

    for prompt, key in (("Mine", OWN_KEY), ("Theirs", KEY)):
        assert claude.requests(prompt)[0]["headers"]["Authorization"] == f"Bearer {key}"
        assert key not in seen + site.logs + site.manage("dumpdata", "harnesses", "admin").stdout
    assert "Traceback" not in site.logs


def test_the_quick_page_adds_a_default_and_keeps_a_key_from_a_new_address(
    own_site, open_tab, provider, claude
):
    site, api = own_site(OPENAI_BASE_URL="", MESH_MODEL="")
    site.manage("createtoken", api.name, "--admin")

    for preset, address, key in (("OpenAI", provider.url, KEY), ("Anthropic", claude.url, "")):
        tab = open_tab(f"{site.url}/provider", api)
        tab.button(preset).click()
        tab.page.get_by_label("Address").fill(address)
        tab.page.get_by_label("API key").fill(key)
        tab.button("Test and list models").click()
        tab.button("Save and start chatting").click()
        tab.page.wait_for_url(f"{site.url}/")

    assert api.ask("Hi").answer["text"] == "echo: Hi"
    assert [default for _, default in models(api)] == [True, False]
    sent = {(r["url"], r["headers"]["Authorization"]) for r in claude.received}
    assert sent == {("/v1/messages", "Bearer none")}


def test_only_a_superuser_chooses_where_messages_go(client, openai, claude, django_user_model):
    staff = django_user_model.objects.create_user("staff", is_staff=True)
    staff.user_permissions.set(Permission.objects.filter(codename__endswith="_provider"))
    client.force_login(staff)
    listing = "/admin/harnesses/provider/"
    theirs = {"name": "Mine", "api": "openai", "base_url": claude.url, "key": OWN_KEY}
    theirs |= {"own_keys": "never", "default_model": "other", "model": "scripted", "save": ""}

    assert client.post("/provider", theirs).status_code == 403
    assert client.post(f"{listing}add/", theirs).status_code == 403
    assert client.post(f"{listing}{openai.row.pk}/change/", theirs).status_code == 302

    row = Provider.objects.get()
    assert (row.base_url, row.key, row.default_model) == (openai.url, "sk-of-the-site", "other")
