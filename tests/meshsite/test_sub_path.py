"""The site under a path of another site, behind nginx as the manual sets it up."""

import re
from contextlib import ExitStack
from urllib.parse import quote

import httpx2
import pytest
from playwright.sync_api import expect

from bench.rig.processes import HOST, Process, free_port
from bench.rig.site import ROOT
from tests.clients import Api
from tests.meshsite.people import PASSWORD
from tests.plugin import NGINX

pytestmark = pytest.mark.needs("nginx")

CONFIG = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path unused; uwsgi_temp_path unused; scgi_temp_path unused;
    server {{ listen {address}; location / {{ return 404; }} {location} }}
}}
"""


@pytest.fixture
def proxied(own_site, tmp_path):
    with ExitStack() as stack:

        def start(prefix, strips):
            address = f"{HOST}:{free_port()}"
            url = f"http://{address}{prefix}"
            site, api = own_site(MESH_PUBLIC_URL=f"{url}/")
            [location] = re.findall("(?s)```nginx(.*?)```", (ROOT / "docs/running.md").read_text())
            location = location.replace("/tools/chat", prefix)
            location = location.replace("http://127.0.0.1:8000", site.url + "/" * strips)
            (tmp_path / "nginx.conf").write_text(CONFIG.format(address=address, location=location))
            command = [NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
            nginx = Process(command, tmp_path / "nginx.log")
            stack.callback(nginx.stop)
            nginx.wait_until((tmp_path / "nginx.pid").exists)
            return site, url, stack.enter_context(Api(url, api.account))

        yield start


@pytest.mark.parametrize(
    "prefix, strips", [("/tools/chat", False), ("/tools/chat", True), ("/chat", True)]
)
def test_everything_works_and_stays_under_the_prefix(proxied, open_tab, provider, prefix, strips):
    site, url, api = proxied(prefix, strips)
    origin = url.removesuffix(prefix)
    tab = open_tab("about:blank")
    page, asked, failed = tab.page, [], []
    page.context.on("request", lambda request: asked.append(request.url))
    page.context.on("response", lambda reply: reply.status >= 400 and failed.append(reply.url))
    page.on("websocket", lambda socket: asked.append(socket.url.replace("ws", "http", 1)))

    def note_links():
        links = "all => all.map(each => each.href || each.getAttribute('action'))"
        found = page.locator("a[href], link, form[action]").evaluate_all(links)
        asked.extend(str(httpx2.URL(page.url).join(link)) for link in found)

    page.goto(site.manage("setuplink").stdout.strip())
    page.get_by_label("Username").fill("ada")
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    field.press("Enter")
    tab.live().button("Sign out").click()
    page.wait_for_url(f"{url}/login")
    page.goto(f"{url}/workspace/ada")
    tab.sign_in("ada", PASSWORD).page.wait_for_url(f"{url}/workspace/ada")
    tab.choose("Upload", {"Plan.md": b"Ship in May."})
    page.locator("#children").get_by_role("link", name="Plan").click()
    expect(page.locator("#content")).to_contain_text("Ship in May.")
    note_links()

    page.get_by_role("link", name="New chat").click()
    tab.live().choose("Attach files", {"big.txt": b"The code word is maple.\n" * 44_000})
    expect(page.locator("#uploads [data-path]")).to_be_visible()
    tab.send(provider.says("$x^2$\n\n```python\nimport this\n```")).ended()
    page.wait_for_url(f"{url}/chat/**")
    note_links()
    page.reload()
    expect(tab.live().answer.locator("math")).to_be_visible()
    expect(tab.answer.locator(".hljs-keyword")).to_be_visible()
    page.locator(".attachments a").click()
    expect(page.locator("#beside")).to_contain_text("maple")
    note_links()
    assert page.evaluate("navigator.serviceWorker.ready.then(it => it.scope)") == f"{url}/"
    page.get_by_role("link", name="Administration").click()
    page.get_by_role("link", name="Users", exact=True).first.click()
    expect(page.get_by_role("link", name=api.name)).to_be_visible()
    note_links()
    page.goto(f"{url}/api/v1/reference")
    expect(page.locator("main")).to_contain_text("threads")
    note_links()

    api.ask("One"), api.ask("Two")
    listed = api.get("/threads?limit=1").json()
    [thread] = api.get(listed["next"]).json()["results"]
    assert thread["url"] == f"{prefix}/chat/{quote(thread['path'])}"
    assert f"{prefix}/api/v1/threads" in api.get("/schema").json()["paths"]
    assert api.get(f"{url}/v1/models").status_code == 200
    assert api.get(f"{url}/healthz").status_code == 200
    assert origin + api.get(f"{url}/manifest.webmanifest").json()["scope"] == f"{url}/"
    assert {cookie["path"] for cookie in page.context.cookies()} == {f"{prefix}/"}
    assert f"{url}/ws/chat" in asked
    assert [each for each in [*asked, listed["next"]] if not each.startswith(f"{url}/")] == []
    assert failed == []
