"""The site behind nginx as deploy/nginx.conf sets it up, with TLS and under a path."""

import ssl
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import quote

import httpx2
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from bench.rig.processes import HOST, Process, free_port
from bench.rig.site import ROOT
from tests.certificates import make_certificate
from tests.clients import Api
from tests.meshsite.people import PASSWORD
from tests.plugin import NGINX

pytestmark = pytest.mark.needs("nginx")

CONFIG = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log access.log;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path unused; uwsgi_temp_path unused; scgi_temp_path unused;
    include site.conf;
}
"""


@pytest.fixture
def proxied(own_site, tmp_path):
    with ExitStack() as stack:

        def start(scheme, prefix, strips=False, webs=1):
            address, plain = f"{HOST}:{free_port()}", f"{HOST}:{free_port()}"
            url = f"{scheme}://{address}{prefix}"
            site, api = own_site(webs=webs, MESH_PUBLIC_URL=f"{url}/")
            config = (ROOT / "deploy/nginx.conf").read_text()
            for example, here in {
                "/tools/chat": prefix,
                "server 127.0.0.1:8000;": "".join(f"server {HOST}:{p};" for p in site.ports),
                "listen 80;": f"listen {plain};",
                "listen 443 ssl;": f"listen {address} {'ssl' * (scheme == 'https')};",
                "/etc/ssl/example.org": str(tmp_path),
                "http://meshthreads": "http://meshthreads" + "/" * strips,
            }.items():
                assert example in config
                config = config.replace(example, here)
            make_certificate(tmp_path)
            (tmp_path / "site.conf").write_text(config)
            (tmp_path / "nginx.conf").write_text(CONFIG)
            command = [NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
            nginx = Process(command, tmp_path / "nginx.log")
            stack.callback(nginx.stop)
            nginx.wait_until((tmp_path / "nginx.pid").exists)
            api = stack.enter_context(Api(url, api.account))
            return site, api, SimpleNamespace(process=nginx, plain=f"http://{plain}")

        yield start


@pytest.mark.parametrize("prefix", ["", "/tools/chat"])
def test_streams_files_and_forms_pass_through_tls(proxied, provider, tmp_path, prefix):
    site, api, nginx = proxied("https", prefix, webs=2)
    origin, session = api.url.removesuffix(prefix), f"sessionid={api.account.session}"
    strangers = ["https://elsewhere.example", origin.replace("https", "http")]

    prompt, gate = provider.pauses()
    chat = api.start(f"Confidential {prompt}").streamed("First part.")
    with chat.events() as events:
        assert next(events)[0] == "snapshot"  # While the answer waits, so nothing buffers it.
        gate.set()
        assert any("Second" in str(data) for _, data in events)

    file, data = (
        f"/nodes/{api.name}/Confidential.txt/-/file",
        b"The code word is maple.\n" * 400_000,
    )
    assert api.put(file, content=data).status_code == 201
    for address in (api.url, *site.urls):
        with Api(address, api.account) as each:
            assert each.get(file).content == data
    assert not [f for f in site.folder.rglob("*") if f.is_file() and f.stat().st_size == len(data)]

    tls = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
    socket = {
        "uri": f"wss{api.url[5:]}/ws/chat",
        "ssl": tls,
        "additional_headers": {"Cookie": session},
    }
    with connect(**socket, origin=origin) as opened:
        assert opened.ping().wait(30)
    for stranger in strangers:
        with pytest.raises(InvalidStatus, match="403"):
            connect(**socket, origin=stranger)

    with httpx2.Client(verify=tls) as browser:
        assert "Secure" in browser.get(f"{api.url}/login").headers["Set-Cookie"]
        form = {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        senders = [{"Origin": each} for each in (origin, *strangers)] + [{}]
        replies = [browser.post(f"{api.url}/login", data=form, headers=each) for each in senders]
        assert [reply.status_code for reply in replies] == [200, 403, 403, 403]
        moved = browser.get(f"{nginx.plain}{chat.thread['url']}")
        assert moved.headers["Location"] == f"https://{HOST}{chat.thread['url']}"

    for web in site.webs:
        web.stop()
    assert api.get(file).status_code == 502
    logs = nginx.process.output + (tmp_path / "access.log").read_text() + site.logs
    assert "confidential" not in logs.lower()


@pytest.mark.parametrize(
    "scheme, prefix, strips",
    [("https", "/tools/chat", False), ("http", "/tools/chat", True), ("https", "/chat", True)],
)
def test_everything_works_and_stays_under_the_prefix(
    proxied, open_tab, provider, scheme, prefix, strips
):
    site, api, _ = proxied(scheme, prefix, strips)
    url, origin = api.url, api.url.removesuffix(prefix)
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
    cookies = {(each["path"], each["secure"]) for each in page.context.cookies()}
    assert cookies == {(f"{prefix}/", scheme == "https")}
    assert f"{url}/ws/chat" in asked
    assert [each for each in [*asked, listed["next"]] if not each.startswith(f"{url}/")] == []
    assert failed == []
