"""Marker words go in by every door, and none may come out in a log."""

import json
import logging
import subprocess
import sys

import httpx2
import pytest

from bench.rig.processes import clean_environment, until
from bench.rig.site import ROOT
from meshsite.monitoring.logs import JsonLines
from tests.providers.scripted import call, refusal, stream, words

MARKER = "zebrafish"


def lines(output):
    return [json.loads(line) for line in output.splitlines() if line.startswith('{"time"')]


def test_a_sites_log_has_ids_and_no_content_path_or_key(own_site, provider):
    site, api = own_site(MESH_LOG_LEVEL="debug", OPENAI_API_KEY=f"sk-{MARKER}")
    step = stream(call(json.dumps({"path": f"{MARKER}/gone"}), "get"), finish="tool_calls")
    answered = api.ask(f"{MARKER} {provider.script(step, stream(*words(MARKER)))}")
    refused = api.ask(f"{MARKER} {provider.script(refusal(400, MARKER, f'No {MARKER} here'))}")
    document = api.write(f"{api.name}/{MARKER}", MARKER)
    api.put(f"/nodes/{api.name}/{MARKER}.pdf/-/file", content=f"%PDF-1.4 {MARKER}")
    api.get(f"/nodes?q={MARKER}:(")
    api.post("/threads", content=MARKER, headers={"Content-Type": "application/json"})
    api.page(f"/chat/{answered.path}?{MARKER}")
    for headers in ({"Host": MARKER}, {"Authorization": f"Bearer {MARKER}"}, {"Origin": MARKER}):
        for address in ("login", f"api/v1/nodes/{document}", f"static/../{MARKER}", "metrics"):
            httpx2.post(f"{site.url}/{address}", headers=headers, data={"username": MARKER})
    with api.socket() as socket:
        socket.send(MARKER)
    with pytest.raises(Exception, match=r"HTTP [45]"), api.socket(route=MARKER):
        pass
    rounds = [chat.answer["id"] for chat in (answered, refused)]
    rename = "connection.cursor().execute('ALTER TABLE nodes_version RENAME TO gone')"
    site.manage("shell", "-c", f"from django.db import connection; {rename}")
    assert api.get(f"/nodes/{document}/-/versions").status_code >= 500
    own = [*dict.fromkeys([*site.webs, *site.workers, site.beat])]
    for process in own:
        process.stop()

    output = "\n".join(process.output for process in own)
    assert [line for line in output.splitlines() if MARKER in line.lower()] == []
    assert api.name not in output
    assert api.account.token not in output
    logged = lines(output)
    good, bad = (line for line in logged if line["message"] == "A round ended")
    assert [(line["round"], line["outcome"]) for line in (good, bad)] == [
        (rounds[0], "completed"),
        (rounds[1], "error"),
    ]
    [warning] = [line for line in logged if line["message"].endswith("answered 400")]
    assert (warning["thread"], warning["round"]) == (bad["thread"], bad["round"])
    assert good["thread"] != bad["thread"]
    [failed] = [line for line in logged if line["logger"] == "django.request"]
    assert failed["route"].endswith("/-/versions")
    assert any(line.get("status") == 201 for line in logged)


STRAYS = """
import asyncio, gc, logging, threading, warnings
import meshsite.asgi
from meshsite.celery import app
app.log.setup("INFO", redirect_stdouts=True)
word = "zebra" + "fish"
def fail(): raise KeyError(word)
async def fail_later(): fail()
async def forget(): asyncio.ensure_future(fail_later()); await asyncio.sleep(0.01)
class Doomed:
    def __del__(self): fail()
asyncio.run(forget())
Doomed()
(thread := threading.Thread(target=fail)).start(); thread.join()
warnings.warn(word)
app.task(fail, name="fail").apply()
logging.getLogger("celery.task").error("Got %s", word)
logging.getLogger("library").error("%d words", word)
"""


def test_what_nothing_catches_is_logged_without_its_text(tmp_path):
    env = clean_environment(tmp_path) | {"MESH_DATA_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", STRAYS],
        env=env,
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )

    assert MARKER not in done.stdout + done.stderr
    assert [line.get("error") for line in lines(done.stderr)].count("KeyError") == 4
    assert len(lines(done.stderr)) == len(done.stderr.splitlines()) == 7


@pytest.fixture
def logged(caplog):
    caplog.handler.setFormatter(JsonLines())
    return lambda: until(lambda: lines(caplog.text))


def test_a_library_keeps_its_own_words_and_numbers(logged):
    library = logging.getLogger("library")

    library.error("Got %d for %s", 502, MARKER)
    library.error("Got %(what)r", {"what": MARKER})
    library.error(f"Got {MARKER} %d", 1)
    library.error(KeyError(MARKER))

    first, second, *built = (line["message"] for line in logged())
    assert (first, second) == ("Got 502 for …", "Got '…'")
    assert [message.split(":")[0] for message in built] == ["Withheld, from test_logs"] * 2


def test_an_error_shows_its_kinds_and_places(logged, tmp_path):
    try:
        try:
            (tmp_path / MARKER).read_text()
        except OSError as cause:
            raise ValueError(MARKER) from cause
    except ValueError as error:
        logging.getLogger("threads.engine").exception("Cell %s: %r", "a1", error)

    [line] = logged()
    assert line["message"] == "Cell a1: 'ValueError from FileNotFoundError (ENOENT)'"
    assert line["stack"][1].endswith(" test_an_error_shows_its_kinds_and_places")
    assert MARKER not in str(line)
