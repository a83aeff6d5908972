import io

import httpx2
from PIL import Image
from playwright.sync_api import expect


def test_the_manifest_needs_no_login_and_its_icons_are_what_it_says(site):
    manifest = httpx2.get(f"{site.url}/manifest.webmanifest").json()

    assert (manifest["start_url"], manifest["display"]) == ("/", "standalone")
    assert {"192x192", "512x512"} <= {icon["sizes"] for icon in manifest["icons"]}
    for icon in manifest["icons"]:
        width, height = Image.open(io.BytesIO(httpx2.get(site.url + icon["src"]).content)).size
        assert f"{width}x{height}" == icon["sizes"]


def test_the_worker_keeps_nothing_and_says_when_the_site_is_down(own_site, open_tab):
    site, api = own_site()
    tab = open_tab(api.url + api.ask("Private words").thread["url"], api).live()
    tab.page.evaluate("navigator.serviceWorker.ready")
    tab.page.reload()
    assert tab.live().page.evaluate("!!navigator.serviceWorker.controller")
    devtools = tab.page.context.new_cdp_session(tab.page)
    assert devtools.send("Page.getAppManifest")["errors"] == []
    obstacles = devtools.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {each["errorId"] for each in obstacles} <= {"in-incognito"}

    site.webs[0].kill()
    tab.page.reload()

    expect(tab.page.get_by_role("heading")).to_have_text("No connection")
    assert tab.is_accessible().page.evaluate("caches.keys()") == []
    site.webs[0].start()
    site.wait()
    tab.page.get_by_role("link", name="Try again").click()
    tab.shows("Private words", "echo: Private words")
