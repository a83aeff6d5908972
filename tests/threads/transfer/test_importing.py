"""Imports on a running site."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from playwright.sync_api import expect

from bench.rig.processes import until
from tests.threads.transfer.exports import (
    as_bytes,
    bring,
    chatgpt,
    chats,
    earlier,
    ended,
    line,
    node,
    packed,
    picture,
    send,
    state,
    talk,
)
from threads.transfer import jobs, uploads
from threads.transfer.models import Import, Piece


def many(count):
    return [talk(f"Chat {n}", *(f"Text {n} {m}" for m in range(10))) for n in range(count)]


def pieces(site):
    script = "from threads.transfer.models import Piece; print(Piece.objects.count())"
    return int(site.manage("shell", "-v", "0", "-c", script).stdout)


def test_a_split_export_gives_threads_that_are_private_and_searchable(
    site, api, stranger, tmp_path
):
    bare = talk("Plums", "Where do plums grow?", "On walnut trees")
    del bare["mapping"]["Where do plums grow?"]["message"]["metadata"]
    files = {
        "conversations-000.json": [bare, talk("Pears", "Hi", "Ho")],
        "conversations-001.json": [talk("Figs", "One", "Two", "Three")],
    }
    (path := tmp_path / "export.zip").write_bytes(packed(files))
    api.share(api.name, stranger)

    said = site.manage("importchats", api.name, str(path)).stdout

    assert said == "3 chats imported. 7 messages added.\n"
    found = chats(api)
    assert {name: len(chat.texts) for name, chat in found.items()} == {
        "Plums": 2,
        "Pears": 2,
        "Figs": 3,
    }
    [hit] = api.get("/nodes?q=walnut nodeType:ThreadMessage").json()["results"]
    assert hit["path"].startswith(found["Plums"].path)
    assert [each["name"] for each in api.get("/nodes?q=Figs").json()["results"]] == ["Figs"]
    assert not stranger.can_read(hit["path"])
    assert api.notifications == []


def test_the_command_names_what_it_refuses(site, api, tmp_path):
    (path := tmp_path / "cut.json").write_bytes(as_bytes(many(2))[:-5])

    done = site.manage("importchats", api.name, str(path), check=False)

    assert done.returncode == 1
    assert "“cut.json” is truncated" in done.stderr


def test_a_thread_goes_on_with_its_history_and_no_model_was_called_before(api, provider):
    pointer = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://file-A"}
    export = chatgpt(
        "Odd",
        node("hello", "root", "assistant", f"Welcome {api.name}"),
        node("q", "hello", "user", {"content_type": "multimodal_text", "parts": [pointer]}),
        node("c", "q", "assistant", "not JSON", recipient="canmore.create_textdoc"),
        node("a", "c", "assistant", "A red square."),
        *line("Really?", after="a"),
    )
    bring(api, packed({"conversations.json": [export], "file-A-red.png": picture()}))
    assert api.name not in str(provider.received)

    chat = chats(api)["Odd"].submit(prompt := provider.says("Yes.")).settled()

    assert (chat.answer["text"], chat.answer["verdict"]) == ("Yes.", "answered")
    sent = str(provider.requests(prompt)[-1]["messages"])
    assert all(part in sent for part in ("Welcome", "data:image/", "A red square.", "Really?"))
    assert chat.thread["name"] == "Odd"


def test_every_branch_can_be_returned_to(api):
    nodes = [
        *line("First", "Old answer"),
        *line("Edited", "Try 1", "Next", "End 1"),
        *line("End 2", after="Next", first="assistant"),
        *line("Try 2", after="Edited", first="assistant"),
    ]
    bring(api, [chatgpt("Tree", *nodes)])
    chat = chats(api)["Tree"]

    assert chat.texts == ["Edited", "Try 2"]
    assert [*earlier(chat).values()] == [["First", "Old answer"], ["Try 1", "Next", "End 2"]]
    chat.post(f"branches/{max(earlier(chat))}/restore")
    assert chat.texts == ["Edited", "Try 1", "Next", "End 2"]
    assert sorted(earlier(chat).values()) == [["End 1"], ["First", "Old answer"], ["Try 2"]]


def test_a_later_export_adds_to_threads_and_takes_nothing_away(api):
    titles = ("Left alone", "Gone on", "Cut", "Tried again", "Same")
    half = chatgpt("Half", *line("Q"), node("A", "Q", "assistant", "Wh", status="in_progress"))
    bring(api, [*(talk(title, "Q", "A") for title in titles), half])
    found = chats(api)
    found["Gone on"].submit("Mine").settled()
    found["Cut"].delete_from(found["Cut"].answer["id"])
    later = [
        *(talk(title, "Q", "A", "More", "New") for title in titles[:3]),
        chatgpt("Tried again", *line("Q", "A"), *line("B", after="Q", first="assistant")),
        talk("Same", "Q", "A"),
        chatgpt("Half", *line("Q"), node("A", "Q", "assistant", "Whole")),
    ]

    report = bring(api, later)

    assert [problem["name"] for problem in report.pop("problems")] == ["Cut"]
    assert report == {"grown": 4, "messages": 6, "unchanged": 1, "failed": 1}
    assert {name: (c.texts, [*earlier(c).values()]) for name, c in chats(api).items()} == {
        "Left alone": (["Q", "A", "More", "New"], []),
        "Gone on": (["Q", "A", "Mine", "echo: Mine"], [["More", "New"]]),
        "Cut": (["Q"], []),
        "Tried again": (["Q", "B"], [["A"]]),
        "Same": (["Q", "A"], []),
        "Half": (["Q", "Whole"], [["Wh"]]),
    }
    assert found["Left alone"].submit("On").settled().answer["verdict"] == "answered"


def test_imports_at_the_same_time_add_each_thread_once(site, api, tmp_path):
    (path := tmp_path / "export.json").write_bytes(as_bytes(many(400)))

    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(site.manage, "importchats", api.name, str(path)) for _ in range(2)]
        report = bring(api, path.read_bytes())

    made = [int(run.result().stdout.split()[0]) for run in runs]
    assert sum(made) + report.get("threads", 0) == 400
    assert len(api.get("/threads?limit=500").json()["results"]) == 400


def test_an_upload_comes_in_pieces_that_can_be_repeated_and_is_its_owners_alone(api, stranger):
    data = as_bytes(many(1))
    job = api.post(
        "/imports", params={"name": "a.json", "size": len(data)}, content=data[:10]
    ).json()
    address = f"/imports/{job['id']}"

    def piece(client, start, end=None):
        return client.patch(address, params={"offset": start}, content=data[start:end]).status_code

    assert (job["status"], job["received"]) == ("uploading", 10)
    assert [piece(api, 20), piece(stranger, 10), piece(api, 5, 30), piece(api, 5, 30)] == [
        409,
        404,
        202,
        202,
    ]
    assert api.patch(f"{address}?offset=30", content=data).status_code == 400
    assert (
        stranger.post(f"{address}/cancel").status_code == stranger.get(address).status_code == 404
    )
    assert stranger.get("/imports").json()["results"] == []
    assert piece(api, 30) == 202
    assert ended(api, job)["report"]["messages"] == 10


def test_uploads_have_limits_and_can_be_cancelled(api):
    assert api.post("/imports", content=b"").status_code == 400
    assert api.post("/imports?size=many").status_code == 400
    assert api.post(f"/imports?size={uploads.MAX_BYTES + 1}").status_code == 413
    begun = [api.post("/imports?size=9") for _ in range(uploads.MAX_UNDER_WAY + 1)]
    assert [each.status_code for each in begun[-2:]] == [202, 429]

    address = f"/imports/{begun[0].json()['id']}"
    assert api.post(f"{address}/cancel").json()["status"] == "cancelled"
    assert api.patch(f"{address}?offset=0", content=b"[]").status_code == 409
    failed = ended(api, api.post("/imports", files={"file": ("cut.json", b"[{")}).json())
    assert (failed["status"], failed["error"][:23]) == ("failed", "“cut.json” is truncated")


def test_an_import_goes_on_after_a_kill_and_its_upload_is_deleted(own_site):
    site, api = own_site()
    job, [worker] = send(api, many(2000)), site.workers
    until(lambda: state(api, job)["report"]["threads"], 120)
    [child] = psutil.Process(worker.pid).children()
    child.suspend()
    assert state(api, job)["status"] == "running"

    worker.kill()
    child.kill() if site.mode == "cluster" else child.resume()
    worker.start()
    site.wait_for(worker)

    report = ended(api, job)["report"]
    assert (report["threads"], report["messages"], report["unchanged"]) == (2000, 20_000, 0)
    until(lambda: not pieces(site))


@pytest.mark.parametrize(
    ("status", "cause"), [("uploading", "upload of “a.zip” broke off"), ("running", "3 times")]
)
def test_an_import_that_gets_nowhere_ends_in_a_named_error(alice, status, cause):
    job = Import.objects.create(
        owner=alice, name="a.zip", language="en", size=2, status=status, attempts=jobs.ATTEMPTS
    )
    Piece.objects.create(upload=job, offset=0, data=b"P")

    until(lambda: jobs.tend() or not Piece.objects.exists())

    job.refresh_from_db()
    assert job.status == "failed"
    assert cause in job.error


def test_the_page_uploads_reports_and_exports(api, tab, tmp_path):
    page = tab.page
    lost = {"attachments": [{"id": "file-X", "name": "plan.pdf"}]}
    export = [
        chatgpt("Plans", node("q", "root", "user", "Read it", metadata=lost)),
        {"title": "<b>Broken</b>", "mapping": 7},
    ]
    (path := tmp_path / "export.json").write_bytes(as_bytes(export) + b" " * 5 * 2**20)
    page.get_by_role("link", name="Import and export").click()

    with page.expect_file_chooser() as chooser:
        tab.button("Choose an export").click()
    chooser.value.set_files(path)

    row = page.locator("#imports > li")
    expect(row).to_have_attribute("data-status", "finished", timeout=120_000)
    expect(row).to_contain_text("1 chat imported.")
    expect(row).to_contain_text("<b>Broken</b>")
    expect(tab.row("Plans")).to_be_visible()
    api.post("/imports?size=9&name=stuck.zip")
    page.reload()
    expect(page.get_by_role("progressbar", name="stuck.zip")).to_be_visible()
    tab.is_accessible()
    tab.button("Cancel").click()
    expect(row.first).to_have_attribute("data-status", "cancelled")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export my account").click()
    assert bring(api, download.value.path().read_bytes()) == {"unchanged": 1}
    page.goto(api.url + chats(api)["Plans"].thread["url"])
    expect(tab.questions).to_contain_text("Not in the export: plan.pdf.")


def test_a_chat_is_exported_from_its_header_and_from_its_row(api, tab):
    page = tab.send("Hello").ended().page

    with page.expect_download() as markdown:
        tab.button("Export chat").click()
        page.get_by_role("link", name="Export as Markdown").click()
    with page.expect_download() as record:
        page.locator("#sidebar [data-at]").hover()
        tab.button("Options").click()
        page.get_by_role("menuitem", name="Export as JSON").click()

    assert markdown.value.path().read_text().endswith("echo: Hello\n")
    assert record.value.suggested_filename == "hello.json"
