"""Nothing here connects to anything but the server on loopback that `web` starts."""

import gzip
import io
import json
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import httpx2
import pytest
from PIL import Image

from bench.rig.processes import HOST, free_port
from harnesses.outside import tls
from harnesses.outside.models import WebAccess
from harnesses.outside.web import addresses, downloads, fetch
from tests import samples
from tests.harnesses.outside import call, start, tools
from tests.threads.tools.steps import calling, decide, statuses, waiting

pytestmark = pytest.mark.usefixtures("transactional_db")

HTML = {"Content-Type": "text/html; charset=utf-8"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.seen.append((self.path, self.headers["Host"], parse_qs(sent)))
        status, headers, body = self.server.pages.get(self.path, (404, {}, b""))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body() if callable(body) else body)

    do_POST = do_GET

    def log_message(self, *ignored):
        pass


@pytest.fixture
def names(monkeypatch):
    """The resolver: it knows these names, parses numbers as the system does, and asks nobody."""
    known = {}

    async def resolve(host):
        if host in known:
            return known[host]() if callable(known[host]) else known[host]
        return [socket.getaddrinfo(host, None, flags=socket.AI_NUMERICHOST)[0][4][0]]

    monkeypatch.setattr(addresses, "resolve", resolve)
    WebAccess.objects.create(fetch_pages=True)
    return known


@pytest.fixture
def connections(monkeypatch):
    """Where a fetch would have connected to. None is made."""
    wanted = []

    async def refuse(transport, request):
        wanted.append(request.url.host)
        raise httpx2.ConnectError("refused")

    monkeypatch.setattr(httpx2.AsyncHTTPTransport, "handle_async_request", refuse)
    return wanted


@pytest.fixture
def web(names, monkeypatch):
    """A server on loopback, which counts as public under the name site.test."""
    server = ThreadingHTTPServer((HOST, 0), Handler)
    server.pages, server.seen = {}, []
    server.url = f"http://site.test:{server.server_port}"
    names["site.test"] = [HOST]
    monkeypatch.setattr(addresses, "is_public", lambda address: str(address) == HOST)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def searxng(web):
    WebAccess.objects.update(search_url=f"http://{HOST}:{web.server_port}/")

    def answers(body, status=200):
        web.pages["/search"] = (status, {}, json.dumps(body).encode())

    return answers


def fetched(web, body, headers=HTML, status=200):
    web.pages["/docs/page"] = (status, headers, body)
    return call("fetch_page", url=f"{web.url}/docs/page")


def failure(result):
    assert not result.succeeded
    return result.text


def test_the_web_is_off_until_turned_on_and_only_for_agents_that_want_it(django_assert_num_queries):
    assert tools() == {}
    WebAccess.objects.create(fetch_pages=True)
    assert [*tools()] == ["fetch_page"]
    WebAccess.objects.update(search_url="http://searxng.test")

    with django_assert_num_queries(2):
        assert [tool.destination for tool in tools().values()] == ["the web"] * 2
    assert [*tools(wanted=["get", "web_search"])] == ["web_search"]
    with django_assert_num_queries(1):
        assert tools(wanted=["get"]) == {}


def test_search_gives_sources_to_cite(web, searxng):
    hits = [{"url": f"https://a.test/{n}", "title": "A\ntitle", "content": "é"} for n in range(30)]
    searxng({"results": [{"url": None}, {"url": "https://b.test", "title": "Bare"}, *hits]})

    result = call("web_search", query="café & 中文")

    assert web.seen[0][2] == {"q": ["café & 中文"], "format": ["json"]}
    assert result.succeeded and "Markdown link" in result.text
    assert "1. Bare\nhttps://b.test\n\n2. A title\nhttps://a.test/0\né" in result.text
    assert result.text.count("https://") == 10


def test_search_tells_nothing_found_from_a_failure(searxng):
    searxng({"results": [], "unresponsive_engines": []})
    assert call("web_search", query="x").succeeded
    searxng({"results": [], "unresponsive_engines": [["duckduckgo", "CAPTCHA"]]})
    assert "duckduckgo: CAPTCHA" in failure(call("web_search", query="x"))

    for status, why in {403: "search.formats", 429: "limiter", 502: "502", 200: "JSON"}.items():
        searxng("<html>", status)
        assert why in failure(call("web_search", query="x"))
    assert "query" in failure(call("web_search", q="x"))
    WebAccess.objects.update(search_url=f"http://{HOST}:{free_port()}")
    assert "could not be reached" in failure(call("web_search", query="x"))


def test_fetch_refuses_every_spelling_of_an_address_that_is_not_public(names, connections):
    names |= {"inside.test": ["10.1.2.3"], "both.test": ["2a00::1", "192.168.0.9"]}
    hosts = """inside.test both.test 127.0.0.1 127.1 2130706433 0x7f.0.0.1 017700000001 0 0.0.0.0
        10.0.0.1 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 192.0.0.100 198.18.0.1 224.0.0.9
        240.0.0.1 255.255.255.255 [::] [::1] [::ffff:127.0.0.1] [::ffff:a00:1] [::10.0.0.1]
        [64:ff9b::10.0.0.1] [64:ff9b:1::1] [2002:a00:1::] [2001::1] [fe80::1] [fec0::1] [fd12::1]
        [ff02::1] [2001:db8::1]"""

    for host in hosts.split():
        assert "not a public address" in failure(call("fetch_page", url=f"http://{host}/")), host
    assert connections == []


def test_fetch_refuses_what_is_no_web_address(names, connections):
    urls = """file:///notes.txt ftp://a.test/ a.test/page http:// http://[::1 http://a.test:99999/
        http://me:secret@a.test/ http://unknown.test/ http://0177.0.0.1/ http://a..test/
        http://xn--a/ http://[fe80::1%25lo]/"""

    for url in [*urls.split(), "", "http://a.test/\n\0x", "http://a.test/" + "x" * 5000, 7]:
        assert failure(call("fetch_page", url=url)).endswith("."), url
    assert connections == []


def test_fetch_tries_each_address_that_it_checked_and_no_other(names, connections):
    public = ["2a00::1", "64:ff9b::b00:1", "11.0.0.1"]
    names["rebinds.test"] = iter([public, ["10.0.0.1"]]).__next__

    assert "refused" in failure(call("fetch_page", url="https://rebinds.test/"))
    assert connections == public


def test_the_resolver_gives_each_address_once():
    assert start(addresses.resolve(HOST)).result() == [HOST]


def test_a_page_becomes_markdown_with_whole_links(web, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://{HOST}:{web.server_port}")
    page = """<title>Café</title><style>p {}</style><nav><a href=/>Menu</a></nav><h1>Prices</h1>
        <script>track()</script><p hidden>Unseen</p><p>See <a href="../a b">the list</a>,
        <a href="javascript:x()">this</a> and <img alt="a cup" src="data:,x">.
        <table><tr><td>Tea<td>2 €</table>"""

    result = fetched(web, page.encode("cp1252"), {"Content-Type": "text/html; charset=cp1252"})

    assert result.text.split("\n", 1)[1] == (
        f"URL: {web.url}/docs/page\nTitle: Café\n\n# Prices\n\n"
        f"See [the list]({web.url}/a%20b),\nthis and a cup.\n\n| Tea | 2 € |\n| --- | --- |"
    )
    assert web.seen == [("/docs/page", web.url.removeprefix("http://"), {})]  # Not as a proxy.


def test_files_are_read_as_uploads_are(web):
    def of_type(media_type, body):
        return fetched(web, body, {"Content-Type": media_type})

    def scan(form):
        Image.new("RGB", (9, 9)).save(file := io.BytesIO(), form)
        return file.getvalue()

    assert of_type("text/plain; charset=koi8-r", "<Да>".encode("koi8-r")).text.endswith("\n<Да>")
    assert "no text layer" in of_type("application/octet-stream", scan("PDF")).text
    assert len(of_type("image/webp", scan("WEBP")).images) == 1
    assert "corrupt" in failure(of_type("application/pdf", b"%PDF-1.7 cut"))


def test_https_checks_the_certificate_against_the_name(web, names, tmp_path, monkeypatch):
    pem = tmp_path / "site.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=site.test -addext"
    files = ["-keyout", pem, "-out", pem]
    subprocess.run([*make.split(), "subjectAltName=DNS:site.test", *files], check=True)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(pem)
    web.socket = serving.wrap_socket(web.socket, server_side=True)
    web.url = web.url.replace("http", "https")
    names["other.test"] = [HOST]

    assert "certificate" in failure(fetched(web, b"Safe"))
    monkeypatch.setattr(tls, "_trusting_the_system", lambda: ssl.create_default_context(cafile=pem))
    assert fetched(web, b"Safe").text.endswith("Safe")
    assert "certificate" in failure(call("fetch_page", url=web.url.replace("site", "other")))


def test_each_redirect_is_checked(web, names, monkeypatch):
    send = httpx2.AsyncHTTPTransport.handle_async_request

    async def only_to_ours(transport, request):
        assert (request.url.host, request.url.port) == (HOST, web.server_port)
        return await send(transport, request)

    monkeypatch.setattr(httpx2.AsyncHTTPTransport, "handle_async_request", only_to_ours)
    names["inside.test"] = ["10.0.0.1"]
    web.pages["/moved"] = (200, HTML, b"Here")

    def redirected(to):
        return fetched(web, b"", {"Location": to}, 302)

    assert redirected("../moved").text.endswith(f"URL: {web.url}/moved\nHere")
    assert "not a public address" in failure(redirected("//inside.test/"))
    assert "http://" in failure(redirected("file:///notes.txt"))
    assert "more than 5 times" in failure(redirected("page"))


def test_fetch_has_limits_and_names_what_went_wrong(web, monkeypatch):
    zipped = HTML | {"Content-Encoding": "gzip"}
    assert fetched(web, gzip.compress(b"Small"), zipped).text.endswith("Small")
    assert "larger than 10 MB" in failure(fetched(web, gzip.compress(bytes(30 * 2**20)), zipped))
    assert "could not be fetched" in failure(fetched(web, b"Not gzip", zipped))
    assert "could not be fetched" in failure(fetched(web, b"Cut", HTML | {"Content-Length": "9"}))
    assert "HTTP 404" in failure(fetched(web, b"Gone", status=404))
    assert "no text" in failure(fetched(web, b"<script>app()</script>"))

    monkeypatch.setattr(fetch, "CONVERT_SECONDS", 0.001)
    assert "too complex" in failure(fetched(web, b"Slow"))
    monkeypatch.setattr(downloads, "SECONDS", 0.1)
    over = threading.Event()
    assert "did not arrive" in failure(fetched(web, lambda: over.wait() and b""))
    over.set()


@pytest.mark.parametrize(
    "label, body, text",
    [
        ("ISO-8859-1", "“Tea” 2 €".encode("cp1252"), "“Tea” 2 €"),
        ("", "<meta charset=gb2312>朱镕基".encode("gbk"), "朱镕基"),
        ("utf-8", "Café".encode() + b"\xff", "Café\ufffd"),
        ("none", "✅❌🎉🎉 ok".encode(), "✅❌🎉🎉 ok"),
        ("", "<?xml version='1.0' encoding='latin1'?><p>Café".encode("latin1"), "Café"),
        ("", "<meta charset=utf-16>Café".encode(), "Café"),
        ("utf-8", "Café".encode("utf-16"), "Café"),
        ("utf-8", b"10<sup>6</sup>", "10<sup>6</sup>"),
    ],
)
def test_a_page_reads_as_in_a_browser(web, label, body, text):
    result = fetched(web, body, {"Content-Type": f"text/html; charset={label}"})

    assert result.text.endswith(f"\n{text}")


def test_a_file_is_read_despite_a_wrong_charset(web):
    pdf = fetched(web, samples.pdf("Walnut"), {"Content-Type": "application/pdf; charset=binary"})
    text = fetched(web, "Café".encode(), {"Content-Type": "text/plain; charset=us-ascii"})

    assert "Walnut" in pdf.text
    assert text.text.endswith("Café")


def test_a_page_that_grows_when_converted_is_cut_and_says_so(web):
    page = f"<base href=https://a.test/{'x' * 10_000}/>" + "<a href=a>A</a>" * 1000

    text = fetched(web, page.encode()).text

    assert text.startswith("[Only the first 4,000,000 characters")
    assert len(text) < 4_000_100


def test_a_page_is_converted_without_the_sites_environment(web, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", "/nowhere")  # No Python that inherits this can start.

    assert fetched(web, b"Here").text.endswith("Here")


def test_a_round_searches_once_approved_and_is_asked_to_cite(own_site, provider, web, searxng):
    site, api = own_site()
    searxng({"results": [{"url": "https://a.test/tea", "title": "Tea"}]})
    turn_on = f"WebAccess.objects.create(search_url='http://{HOST}:{web.server_port}')"
    site.manage("shell", "-c", turn_on)
    prompt = calling("web_search", query="oolong")

    chat = api.start(prompt)
    assert (waiting(chat)[0]["status"], web.seen) == ("awaiting_approval", [])
    decide(chat, True).settled()

    assert (chat.answer["status"], statuses(chat)) == ("completed", ["success"])
    assert [form["q"] for _path, _host, form in web.seen] == [["oolong"]]
    result = provider.requests(prompt)[-1]["body"]["messages"][-1]
    assert result["role"] == "tool"
    assert "Cite each source" in result["content"] and "https://a.test/tea" in result["content"]
