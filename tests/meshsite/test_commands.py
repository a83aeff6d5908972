import signal
import stat
import sys
from dataclasses import replace

import psutil
import pytest

import meshsite
from bench.rig.processes import Process, free_port
from bench.rig.site import ROOT
from tests.clients import Api


@pytest.mark.only("embedded")
def test_up_listens_on_loopback_alone_and_keeps_its_folder_private(site):
    sockets = psutil.Process(site.webs[0].pid).net_connections()
    folder = site.folder / "data"

    assert {s.laddr for s in sockets if s.status == "LISTEN"} == {("127.0.0.1", site.ports[0])}
    for private in (folder, folder / "secret", folder / "meshthreads.sqlite3"):
        assert stat.S_IMODE(private.stat().st_mode) & 0o077 == 0
    assert len((folder / "secret").read_text()) >= 50


@pytest.mark.only("embedded")
def test_a_second_up_on_the_same_folder_is_refused_by_name(site, api):
    second = site.manage("up", "--port", str(free_port()), check=False)

    assert second.returncode == 1
    assert f"already running on the data folder {site.folder / 'data'}" in second.stderr
    assert api.ask("hello").answer["status"] == "completed"


def test_a_port_in_use_is_named(site, tmp_path):
    command = [sys.executable, ROOT / "manage.py", "up", "--port", str(site.ports[0])]
    up = Process(command, tmp_path / "up.log", site.env | {"MESH_DATA_DIR": str(tmp_path)})

    with pytest.raises(RuntimeError, match=f"Cannot listen on 127.0.0.1:{site.ports[0]}"):
        up.wait_until(lambda: False)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_every_process_stops_cleanly_with_a_round_and_viewers(own_site, provider, number):
    site, api = own_site()
    chat = api.start(provider.pauses()[0]).streamed("First part.")

    with api.socket(), chat.events() as events:
        next(events)
        statuses = [p.stop(number) for p in dict.fromkeys([*site.webs, *site.workers, site.beat])]

    assert set(statuses) == {0}
    assert "Traceback" not in site.logs


@pytest.mark.only("cluster")
def test_up_serves_a_cluster_database_too(own_site):
    site, api = own_site()
    for process in (*site.webs, *site.workers, site.beat):
        process.stop()
    command = [sys.executable, ROOT / "manage.py", "up", "--port", str(site.ports[0])]
    up = Process(command, site.folder / "up.log", site.env)
    try:
        up.wait_until(lambda: "is running" in up.output)
        assert api.ask("hello").answer["status"] == "completed"
    finally:
        assert up.stop() == 0


def test_createtoken_works_while_the_site_runs(site, api):
    name = f"{api.name}.bot"

    refused = site.manage("createtoken", name, check=False)
    token = site.manage("createtoken", name, "--create-user").stdout.splitlines()[-1]

    assert (refused.returncode, "--create-user" in refused.stderr) == (1, True)
    with Api(site.url, replace(api.account, token=token)) as bot:
        assert bot.ask("hello").thread["created_by"] == name
    assert token not in site.manage("dumpdata", "meshsite").stdout
    for bad in (name.upper(), "a/b", "_Thread", "Harness"):
        assert (
            "CommandError" in site.manage("createtoken", bad, "--create-user", check=False).stderr
        )


@pytest.mark.only("embedded")
@pytest.mark.parametrize("command", ["setuplink", "changepassword ada"])
def test_a_command_on_a_site_that_was_never_migrated_says_so(site, tmp_path, command):
    done = site.manage(*command.split(), check=False, env={"MESH_DATA_DIR": str(tmp_path)})

    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "needs `migrate` first" in done.stderr


def test_the_version_is_the_products_own(site):
    assert site.manage("--version").stdout == f"MeshThreads {meshsite.__version__}\n"


def test_the_migrations_match_the_models(site):
    assert site.manage("makemigrations", "--check", "--dry-run", check=False).returncode == 0
