import json
import os
import random
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from bench.rig.processes import Process, free_port
from bench.rig.site import ROOT, Site
from meshsite.backups.archive import MANIFEST
from tests.meshsite.backups.sites import every_row, run, unstarted

BACKUP = Path(__file__).with_name("first-release.backup")
REFUSALS = """
from django.core.management import CommandError, call_command
for command in {commands!r}:
    try:
        call_command(*command)
    except CommandError as error:
        print(error)
"""
USERS = "from meshsite.models import User; print(*User.objects.filter(is_active=True))"


def refusals(site, *commands):
    """What each command says as it fails. They share a process, which takes long to start."""
    return run(
        site, REFUSALS.format(commands=[[*map(str, each)] for each in commands])
    ).splitlines()


def altered(file, change):
    with ZipFile(BACKUP) as whole, ZipFile(file, "w") as copy:
        for name in whole.namelist()[:-1]:
            copy.writestr(name, whole.read(name))
        change(manifest := json.loads(whole.read(MANIFEST)))
        copy.writestr(MANIFEST, json.dumps(manifest))


def test_a_bad_file_is_refused_by_name_and_leaves_the_site_empty(mode, tmp_path):
    whole = BACKUP.read_bytes()
    (tmp_path / "cut").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "flipped").write_bytes(whole[:200] + bytes([whole[200] ^ 1]) + whole[201:])
    (tmp_path / "text").write_text("Not a backup")
    ZipFile(tmp_path / "export", "w").close()
    altered(tmp_path / "later", lambda manifest: manifest["migrations"].append(["nodes", "9999"]))
    altered(tmp_path / "secretless", lambda manifest: manifest.update(secret=None))
    altered(tmp_path / "halfway", lambda manifest: manifest["tables"][-1]["columns"].reverse())
    causes = {
        "cut": "is cut short or damaged",
        "flipped": "is cut short or damaged",
        "text": "is not a MeshThreads backup",
        "export": "is not a MeshThreads backup",
        "absent": "cannot be read: No such file",
        "later": "is from a later release (nodes.9999)",
        "secretless": "holds no secret. Set MESH_SECRET_KEY",
    }

    with unstarted(mode) as site:
        *said, nothing, halfway = refusals(
            site,
            *(("restore", tmp_path / name) for name in causes),
            ("backup", tmp_path / "none"),
            ("restore", tmp_path / "halfway"),
        )

        for sentence, (name, cause) in zip(said, causes.items(), strict=True):
            assert sentence.startswith(f"{tmp_path / name} {cause}")
        assert "There is no site to back up" in nothing
        assert "nodes_search cannot be restored" in halfway
        assert run(site, USERS) == ""

        site.manage("restore", str(BACKUP))
        assert run(site, USERS) == "ada"
    assert not list(tmp_path.glob("none*"))


def test_nothing_is_overwritten(mode, tmp_path):
    (notes := tmp_path / "notes").write_text("Mine")
    with unstarted(mode) as site:
        site.manage("createtoken", "grace", "--create-user")
        before = every_row(site)

        restoring, backing_up = refusals(site, ("restore", BACKUP), ("backup", notes))

        assert "This site is not empty" in restoring
        assert "is not a backup" in backing_up
        assert (every_row(site), notes.read_text()) == (before, "Mine")


@pytest.mark.only("embedded")
def test_a_generated_secret_cannot_be_left_out_of_a_backup(site, tmp_path):
    (file := tmp_path / "nightly").write_bytes(BACKUP.read_bytes())

    [refusal] = refusals(site, ("backup", file, "--without-secret"))

    assert "needs MESH_SECRET_KEY" in refusal
    assert file.read_bytes() == BACKUP.read_bytes()


def test_a_backup_without_the_secret_needs_it_or_the_word_that_it_is_lost(mode, tmp_path):
    (file := tmp_path / "nightly").write_bytes(BACKUP.read_bytes())
    key = {"MESH_SECRET_KEY": "what the service has " * 3}
    with unstarted(mode, **key) as site:
        site.manage("createtoken", "grace", "--create-user")

        assert "KB)" in site.manage("backup", str(file), "--without-secret").stdout

    with ZipFile(file) as archive:
        assert json.loads(archive.read(MANIFEST))["secret"] is None
    for env, options in [(key, []), ({}, ["--secret-is-lost"])]:
        with unstarted(mode, **env) as site:
            site.manage("restore", str(file), *options)
            assert run(site, USERS) == "grace"


def test_a_full_disk_fails_a_backup_by_name(site, api):
    api.write(f"{api.name}/Long", random.Random(1).randbytes(100_000).hex())
    fill = "import sys; sys.stdout = open('/dev/full', 'w')"
    back_up = "from django.core.management import call_command; call_command('backup', '-')"

    done = site.manage("shell", "-v", "0", "-c", f"{fill}; {back_up}", check=False)

    assert "cannot be written: No space left on device" in done.stderr


def test_an_empty_site_that_runs_is_not_restored_into(mode):
    with Site(mode) as site:
        done = site.manage("restore", str(BACKUP), check=False)

    assert (done.returncode, " running" in done.stderr) == (1, True)


@pytest.mark.only("embedded")
def test_up_keeps_a_copy_of_a_database_that_it_migrates():
    def start(site):
        command = [sys.executable, ROOT / "manage.py", "up", "--port", str(free_port())]
        up = Process(command, site.folder / "up.log", site.env)
        try:
            up.wait_until(lambda: "is running" in up.latest_output)
        finally:
            up.stop()
        return up.latest_output

    with unstarted("embedded") as site:
        copies = site.folder / "data/before-upgrade"
        site.manage("createtoken", "grace", "--create-user")
        start(site)
        assert not copies.exists()
        site.manage("migrate", "meshsite", "0003")
        copies.mkdir()
        for age, name in enumerate(["older", "oldest"], 1):
            (copies / f"meshthreads-{name}.sqlite3").touch()
            os.utime(copies / f"meshthreads-{name}.sqlite3", (0, 1000 - age))

        output = start(site)

        copy, kept = sorted(copies.iterdir())
        assert (str(copy) in output, kept.name) == (True, "meshthreads-older.sqlite3")
        assert copy.stat().st_mode & 0o077 == 0
        with closing(sqlite3.connect(copy)) as old:
            assert ("grace",) in old.execute("SELECT username FROM meshsite_user")
            assert ("meshsite_tally",) not in old.execute("SELECT name FROM sqlite_master")
        site.manage("migrate", "--check")


def test_up_refuses_the_database_of_a_later_release(mode):
    later = (
        "from django.db.migrations.recorder import MigrationRecorder;"
        "MigrationRecorder.Migration.objects.create(app='nodes', name='9999')"
    )
    with unstarted(mode) as site:
        site.manage("migrate")
        run(site, later)

        done = site.manage("up", "--port", str(free_port()), check=False, seconds=60)

    assert (done.returncode, "from a later release (nodes.9999)" in done.stderr) == (1, True)


def test_a_backup_made_without_the_sites_secret_fails_and_replaces_none(mode):
    store = "from harnesses.models import Provider; Provider.objects.create(name='p', key='sk-1')"
    with unstarted(mode, MESH_SECRET_KEY="what the service has " * 3) as site:
        site.manage("migrate")
        run(site, store)
        right = site.manage("backup", str(good := site.folder / "good"))
        before = good.read_bytes()
        site.env["MESH_SECRET_KEY"] = "what a shell has " * 3 if mode == "cluster" else ""

        over, *_, beside = refusals(site, ("backup", good), ("backup", site.folder / "new"))

        assert (good.read_bytes(), (site.folder / "new").exists()) == (before, True)
    assert (right.stderr, "keep it private" in right.stdout) == ("", True)
    assert ("was not replaced" in over, "MESH_SECRET_KEY" in beside) == (True, True)
