"""Most tests use a real site, in processes of its own, through `api`, a `tab` or a socket.

Those that must reach inside use `alice`, whose operations run in the test process.
"""

import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection
from hypothesis import HealthCheck, settings
from playwright.sync_api import expect, sync_playwright

from bench.rig.processes import Process, free_port
from bench.rig.site import ROOT, Site
from tests.clients import Api
from tests.plugin import CHROMIUM, MODEL_CACHE
from tests.providers.server import ScriptedServer
from tests.tabs import Tab

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def mode(request):
    return request.config.getoption("mode")


@pytest.fixture(scope="session")
def provider():
    server = ScriptedServer()
    yield server
    server.close()


@pytest.fixture(scope="module")
def llama_cpp(tmp_path_factory):
    """The address of llama.cpp, serving the small real model."""
    port, log = free_port(), tmp_path_factory.mktemp("model") / "model.log"
    script = [ROOT / "tests/providers/small_model.py", "--port", str(port), "--cache", MODEL_CACHE]
    model = Process([Path(sys.executable).with_name("uv"), "run", *script], log, os.environ)
    try:
        model.wait_until(lambda: "ready:" in model.output)
        yield f"http://127.0.0.1:{port}"
    finally:
        model.stop()


@pytest.fixture(scope="session")
def site(mode, provider):
    """Shared by all tests, each with users of its own."""
    with Site(mode, provider.env, webs=2, workers=2) as running:
        yield running
        assert "Traceback" not in running.logs


@pytest.fixture(scope="session")
def accounts(site):
    def batches():
        while True:
            yield from site.accounts(100)

    return batches()


@pytest.fixture
def api(site, accounts):
    with Api(site.url, next(accounts)) as client:
        yield client


@pytest.fixture
def stranger(site, accounts):
    with Api(site.urls[-1], next(accounts)) as client:
        yield client


@pytest.fixture
def own_site(mode, provider):
    """Starts a site that a test may configure or break: `site, api = own_site(NAME="value")`."""
    with ExitStack() as stack:

        def start(*, kind=Site, webs=1, workers=1, **env):
            site = stack.enter_context(kind(mode, provider.env | env, webs=webs, workers=workers))
            stack.callback(lambda: print(site.logs[-20_000:]))  # Shown if the test fails.
            return site, stack.enter_context(Api(site.url, site.accounts(1)[0]))

        yield start


@pytest.fixture(scope="session")
def django_db_setup(django_db_blocker):
    """The plugin made an empty database, which the engine's threads must be able to share."""
    with django_db_blocker.unblock():
        call_command("migrate", verbosity=0)


@pytest.fixture
def alice(transactional_db, django_user_model):
    with connection.cursor() as cursor:  # Django's TRUNCATE between tests fires no trigger.
        cursor.execute(
            "DELETE FROM nodes_search WHERE node_id NOT IN (SELECT id FROM nodes_meshnode)"
        )
    return django_user_model.objects.create_user("alice")


@pytest.fixture(scope="module")
def browser():
    # Per module: Playwright's event loop, while it lives, keeps Django's ORM off this thread.
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        flags += ["--ignore-certificate-errors"]  # Tests make their own, for loopback.
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def open_tab(browser):
    """Opens a page on a device of its own, signed in as `api`'s user if one is given."""
    faults = []
    with ExitStack() as stack:

        def open_page(url, api=None, **options):
            context = stack.enter_context(browser.new_context(**options))
            if api:
                context.add_cookies(
                    [{"name": "sessionid", "value": api.account.session, "url": api.url}]
                )
            page = context.new_page()
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on(
                "console", lambda said: "Security Policy" in said.text and faults.append(said.text)
            )
            page.goto(url)
            return Tab(page)

        yield open_page
    assert faults == []


@pytest.fixture
def tab(open_tab, api):
    return open_tab(api.url, api).live()


@pytest.fixture
def space(api):
    """The path of a space that `api`'s user is admin of."""
    path = f"Team {api.name}"
    assert api.put(f"/nodes/{path}", json={"node_type": "Space"}).status_code == 201
    return path
