"""A site in this run's mode is backed up under load, and restored to each database."""

import random
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.db import connection

from bench.rig.processes import until
from bench.rig.site import Account, Site
from meshsite.backups.schema import Schema
from tests.clients import Api, Chat
from tests.meshsite.backups.sites import Restored, every_row, run, unstarted
from tests.providers.scripted import Reply, call, stream, words

TARGETS = ["embedded", pytest.param("cluster", marks=pytest.mark.needs("postgres", "redis"))]
AWKWARD = "Café 路线图 🚀 \\N \\x00 \t 'quoted' \"twice\" %s\r\n\\.\nend"
KEYS = """
from decimal import Decimal
from harnesses.models import *
from meshsite.models import User
from threads.models import Budget
user = User.objects.get(username={name!r})
provider = Provider.objects.create(name="kept", base_url={url!r}, key="sk-provider")
OwnKey.objects.create(user=user, provider=provider, key="sk-own")
McpServer.objects.create(name="kept", url={url!r}, secrets={{"Key": "sk-mcp"}})
ModelTerms.objects.create(provider=provider, input_price=Decimal("1234.0007"))
user.groups.create(name="Team")
Budget.objects.create(user=user, tokens=2**60, cost=Decimal("999999999.99"))
gone = User.objects.bulk_create([User(username="gone")])[0].pk
User.objects.filter(pk=gone).delete()
print(gone)
"""
READ_KEYS = """
from harnesses.models import *
from harnesses.secrets import unseal
from meshsite.models import User
print(Provider.objects.get(name="kept").key, OwnKey.objects.get().key,
      McpServer.objects.get().secrets["Key"], unseal(Login.objects.get().sealed_key),
      User.objects.create_user("next").pk)
"""


def bytes_of(number):
    return f"File {number}\n{random.Random(number).randbytes(50_000).hex()}".encode()


@pytest.fixture(scope="module")
def source(mode, provider, tmp_path_factory):
    """`busy` was made while a round streamed and more came, and `quiet` once the site stopped."""
    folder = tmp_path_factory.mktemp("backups")
    made = SimpleNamespace(busy=folder / "busy", quiet=folder / "quiet")
    with Site(mode, provider.env) as site, Api(site.url, site.accounts(1)[0]) as api:
        made.account = api.account
        step = stream(call(), finish="tool_calls")
        chat = api.ask(provider.script(step, stream(*words("Found.")))).submit(AWKWARD).settled()
        made.chat, made.messages = chat.path, chat.messages
        api.write(f"{api.name}/Plan", "first")
        api.write(f"{api.name}/Plan", f"zebrafish {AWKWARD}")
        api.delete(f"/nodes/{api.write(f'{api.name}/Binned')}").raise_for_status()
        api.put("/harnesses/Copilot/install")
        api.put("/harnesses/Copilot/login", json={"key": "sk-login"}).raise_for_status()
        hangs = Reply(words("A start"), end="stall")
        made.streaming = api.start(provider.script(hangs, stream(*words("Resumed."))))
        made.streaming.streamed("A start")
        made.last_user = int(run(site, KEYS.format(name=api.name, url=provider.url)))
        uploaded, enough = [], threading.Event()

        def work():
            for number in count():
                address = f"/nodes/{api.name}/{number}.txt/-/file"
                api.put(address, content=bytes_of(number)).raise_for_status()
                api.start(f"load {number}", model=provider.models[0])
                uploaded.append(number)
                if enough.is_set():
                    return

        with ThreadPoolExecutor() as pool:
            working = pool.submit(work)
            try:
                made.acknowledged = len(until(lambda: working.done() or uploaded))
                site.manage("backup", str(made.busy))
            finally:
                enough.set()
            working.result()
        for process in dict.fromkeys([site.beat, *site.workers, *site.webs]):
            process.stop()
        site.manage("backup", str(made.quiet))
        made.rows = every_row(site)
        made.secret = site.env.get("MESH_SECRET_KEY") or (site.folder / "data/secret").read_text()
    return made


@pytest.mark.parametrize("target", TARGETS)
def test_every_row_comes_back_as_it_was(source, target):
    with unstarted(target, MESH_SECRET_KEY=source.secret) as site:
        site.manage("restore", str(source.quiet))

        assert every_row(site) == source.rows
    assert stat.S_IMODE(source.quiet.stat().st_mode) == 0o600


@pytest.mark.parametrize("target", TARGETS)
def test_a_site_goes_on_from_a_backup_made_under_load(source, target, provider):
    with Restored(target, provider.env, source.busy) as site, Api(site.url, source.account) as api:
        assert Chat(api, source.chat).messages == source.messages
        assert api.page("/account").url.path == "/account"  # Still signed in.
        [found] = api.get("/nodes?q=zebrafish").json()["results"]
        assert found["path"] == f"{api.name}/Plan"
        assert len(api.get(f"/nodes/{found['path']}/-/versions").json()["results"]) == 2
        files = api.get("/nodes?q=nodeType:File&limit=500").json()["results"]
        assert len(files) >= source.acknowledged
        for number in range(len(files)):
            assert api.get(f"/nodes/{api.name}/{number}.txt/-/file").content == bytes_of(number)
        for thread in api.get("/threads?limit=500").json()["results"]:
            assert Chat(api, thread["path"]).settled().answer["status"] == "completed"
        assert Chat(api, source.streaming.path).answer["text"] == "Resumed."
        assert Chat(api, source.chat).submit("more").settled().answer["status"] == "completed"
        *keys, next_user = run(site, READ_KEYS).split()
        assert keys == ["sk-provider", "sk-own", "sk-mcp", "sk-login"]
        assert int(next_user) > source.last_user  # The ledger remembers those who have gone.


def test_the_first_releases_backup_is_migrated_forward(mode, provider):
    """Never make this file anew. Add one beside it when the format changes."""
    backup = Path(__file__).with_name("first-release.backup")
    account = Account("ada", "mesh_of_the_first_release", "")

    with Restored(mode, provider.env, backup) as site, Api(site.url, account) as api:
        [thread] = api.get("/threads").json()["results"]
        chat = Chat(api, thread["path"]).submit("again").settled()
        assert chat.texts == ["hello", "echo: hello", "again", "echo: again"]
        assert api.get("/nodes/ada/notes.txt/-/file").content == b"zebrafish"
        assert [n["path"] for n in api.get("/nodes?q=zebrafish").json()["results"]] == [
            "ada/notes.txt"
        ]
        site.manage("migrate", "--check")
        read = (
            "from harnesses.runtimes.logins import *; print(unseal(Login.objects.get().sealed_key))"
        )
        assert run(site, read) == "sk-login"


def test_no_table_or_column_is_left_out(db):
    """A new table with no model goes into `WITHOUT_MODEL`, or here if the database derives it."""
    derived = {"nodes_search.vector", "nodes_search.top"}
    with connection.cursor() as cursor:
        columns = {
            f"{table}.{column.name}"
            for table in connection.introspection.table_names(cursor)
            if table != "django_migrations" and not table.startswith("nodes_search_fts")
            for column in connection.introspection.get_table_description(cursor, table)
        }

    kept = {f"{table.name}.{column}" for table in Schema().tables() for column in table.columns}
    assert kept == columns - derived
