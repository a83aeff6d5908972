import asyncio
import json
from io import BytesIO
from itertools import islice
from zipfile import ZipFile

from bench.importing import conversations
from bench.wide import answers, sizes
from bench.wide.case import SAME, TENFOLD, case, get
from bench.wide.people import Person
from bench.wide.provider import END
from bench.wide.sizes import CALLS, CHATS, DOCUMENTS, GRANTS, LINES, MESSAGES, VERSIONS
from bench.wide.stage import Stage
from nodes.patches import Json

for name, size, work, address, shows in [
    # Not those that other cases made, whose summaries differ in length.
    ("list threads", CHATS, SAME, "threads?q=path:{owner}/_Thread/chat-*", "/chat-"),
    ("get a thread", MESSAGES, SAME, "threads/{long}", '"idle"'),
    ("list messages", MESSAGES, SAME, "threads/{long}/-/messages", '"0-99"'),
    ("witnesses", MESSAGES, TENFOLD, "threads/{long}/-/witnesses", '"0-999"'),
    ("export a thread", MESSAGES, TENFOLD, "threads/{long}/-/export.json", '"assistant"'),
    ("get a node", DOCUMENTS, SAME, "nodes/{owner}/Notes/Document 7", "minutes"),
    ("list a folder", DOCUMENTS, SAME, "nodes?q=namespace:{owner}/Notes", "Document 0"),
    ("search", DOCUMENTS, TENFOLD, "nodes?q=minutes", "Document"),
    ("versions", VERSIONS, SAME, "nodes/{owner}/Revised/-/versions", '"author"'),
    ("a version's diff", LINES, TENFOLD, "nodes/{owner}/Long/-/versions/1", '"diff"'),
    ("usage", CHATS, SAME, "usage", '"days"'),
]:
    get(f"REST: {name}", size, work, f"/api/v1/{address}", shows)

for name, work, address, shows in [
    ("list threads", SAME, "threads", "/_Thread/"),
    ("get a node", SAME, "nodes/{owner}/Shared/Document 0", "minutes"),
    ("search", TENFOLD, "nodes?q=minutes", "Document 0"),
]:
    get(f"REST: {name}, many grants", GRANTS, work, f"/api/v1/{address}", shows, who="guest")


async def answered(person: Person, address: str, **body: object) -> Json:
    answer: Json = (await person.api("POST", f"threads{address}?wait=170", **body))["answer"]
    assert answer["status"] == "completed", answer["error"]
    assert answer["text"].endswith(END)
    assert all(call["status"] == "success" for call in answer["tool_calls"]), answer["tool_calls"]
    return answer


@case("REST: a round", CHATS, SAME)
async def _(stage: Stage, n: int) -> None:
    await answered(stage.owner, "", text=stage.provider.prompt())


@case("REST: a round that reads and writes, many grants", GRANTS, SAME)
async def _(stage: Stage, n: int) -> None:
    named, made = f"{stage.owner.name}/Shared/Document 0", f"{stage.guest.name}/{stage.new_name()}"
    create = {"path": made, "content": {"text": stage.words(90)}}
    prompt = stage.provider.prompt(steps=[[("get", {"path": named}), ("create", create)]])
    await answered(stage.guest, "", text=f"@({named}) {prompt}")


@case("REST: a round on a long thread", MESSAGES, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    await answered(stage.owner, f"/{stage.owner.chat(0)}/-/messages", text=stage.provider.prompt())
    assert stage.provider.history_length > n


@case("REST: resubmit the end of a long thread", MESSAGES, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    address = f"/{stage.owner.chat(0)}/-/messages/0-{n - 2}/resubmit"
    await answered(stage.owner, address, text=stage.provider.prompt())
    assert stage.provider.history_length == n - 1


@case("REST: a round of calls that write, a step each", CALLS, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    prompt = stage.provider.prompt(steps=[[call] for call in answers.writes(stage, n)])
    assert len((await answered(stage.owner, "", text=prompt))["updated_nodes"]) == n


@case("REST: approve the last of an answer's calls", CALLS, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    reads, [create] = answers.reads(stage, n - 2), answers.writes(stage, 1)
    prompt = stage.provider.prompt(steps=[[*reads, create], answers.deletes([create])])
    with stage.meter.paused():
        thread = await stage.owner.api("POST", "threads?wait=170", text=prompt)
    decision = {"message_id": thread["answer"]["id"], "call_id": "call_1_0", "approved": True}
    answer = await answered(stage.owner, f"/{thread['path']}/-/approvals", **decision)
    assert len(answer["tool_calls"]) == n


@case("REST: rename, finish and reopen a thread", MESSAGES, SAME)
async def _(stage: Stage, n: int) -> None:
    address, name = f"threads/{stage.owner.chat(0)}", stage.new_name()
    assert (await stage.owner.api("PATCH", address, name=name))["name"] == name
    for done in (True, False):
        thread = await stage.owner.api("POST", f"{address}/-/done", done=done)
        assert (thread["status"] == "done") is done


@case("REST: copy a thread, and delete the copy", sizes.FEWER_MESSAGES, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    copy = await stage.admin.api("POST", f"threads/{stage.admin.chat(0)}/-/copy")
    assert len(await stage.admin.api("GET", f"threads/{copy['path']}/-/witnesses")) >= n
    await stage.admin.api("DELETE", f"threads/{copy['path']}")


@case("REST: share a folder, and revoke", DOCUMENTS, SAME)
async def _(stage: Stage, n: int) -> None:
    folder = f"nodes/{stage.owner.name}/Notes"
    await stage.owner.api("PUT", f"{folder}/-/access/{stage.admin.name}", role="viewer")
    assert await stage.admin.api("GET", f"{folder}/Document 7")
    await stage.owner.api("DELETE", f"{folder}/-/access/{stage.admin.name}")


@case("REST: move a folder, bin it, and restore it", DOCUMENTS, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    owner, here, there = stage.owner, f"{stage.owner.name}/Notes", f"{stage.owner.name}/Moved"
    await owner.api("POST", f"nodes/{here}/-/move", to=there)
    await owner.api("DELETE", f"nodes/{there}")
    [entry] = [
        e for e in (await owner.api("GET", "bin?limit=500"))["results"] if e["path"] == there
    ]
    await owner.api("POST", f"bin/{entry['id']}/restore", to=here)
    assert await owner.api("GET", f"nodes/{here}/Document {n - 1}")


@case("REST: upload a file, and download it", sizes.KILOBYTES, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    address = f"/api/v1/nodes/{stage.admin.name}/{stage.new_name()}.txt/-/file"
    data = stage.words(n * 130).encode()
    await stage.admin.fetch(address, "PUT", data=data)
    assert await stage.admin.fetch(address) == data


@case("REST: import chats", CHATS._replace(usual=20), TENFOLD)
async def _(stage: Stage, n: int) -> None:
    with stage.meter.paused():
        export = json.dumps([c for _, c in islice(conversations(stage.chance), n)]).encode()
    sent = await stage.admin.fetch("/api/v1/imports?name=a.json", "POST", data=BytesIO(export))
    job = json.loads(sent)
    while job["status"] in ("queued", "running"):
        await asyncio.sleep(0.2)
        job = await stage.admin.api("GET", f"imports/{job['id']}")
    assert job["report"]["threads"] == n, job


async def exported_chats(person: Person) -> int:
    return ZipFile(BytesIO(await person.fetch("/api/v1/export"))).read("threads.jsonl").count(b"\n")


@case("REST: export an account", CHATS, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    assert await exported_chats(stage.owner) > n


@case("REST: export an account, many grants", GRANTS, SAME)
async def _(stage: Stage, n: int) -> None:
    assert await exported_chats(stage.guest) >= CHATS.usual
