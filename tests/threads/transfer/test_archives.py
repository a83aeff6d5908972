"""A thread or an account, out and in again."""

import json
import re

import pytest
from django.apps import apps

from nodes import operations as nodes
from nodes.models import Grant, MeshNode, Version
from nodes.operations import NodeFields
from tests.clients import Chat
from tests.providers.scripted import delta, stream, words
from tests.threads.tools.steps import calling, children
from tests.threads.transfer.exports import bring, chats, earlier, packed, picture, unpacked
from threads.models import Call, Cell, Thread
from threads.transfer import records

WHEN = {"created_at": "2024-01-01T00:00:00Z", "modified_at": "2024-01-01T00:00:00Z"}


def archive(api):
    return api.get("/export").raise_for_status().content


def contents(data, *users):
    """An archive without what differs from one account to another."""

    def bare(value):
        if isinstance(value, dict):
            ids = ("id", "follows", "leaf", "sources")
            return {key: bare(inner) for key, inner in value.items() if key not in ids}
        if isinstance(value, list):
            return [bare(inner) for inner in value if not isinstance(inner, int)]
        return re.sub("|".join(users), "user", value) if isinstance(value, str) else value

    return {
        name: [bare(json.loads(line)) for line in held.splitlines()] if "." in name else held
        for name, held in unpacked(data).items()
    }


@pytest.fixture
def lived_in(api):
    home = api.name
    for text in ("First", "Second"):
        api.write(f"{home}/Notes/Draft", text)
    api.post(f"/nodes/{home}/Notes/Draft/-/move", json={"to": f"{home}/Notes/Plan"})
    api.write(f"{home}/Notes/Plan", "Third")
    for colour in ("red", "blue"):
        api.put(f"/nodes/{home}/dot.png/-/file", content=picture(colour)).raise_for_status()
    api.put(f"/nodes/{home}/old.txt/-/file?encoding=latin-1", content=b"\xe0").raise_for_status()
    api.post(f"/nodes/{home}/old.txt/-/encoding", json={"encoding": "cp1251"}).raise_for_status()
    for path, content in {
        "Agent/Chef": {"instructions": "Cook", "delegates": [f"{home}/Agent/Chef"]},
        "Skill/plan": {"instructions": "Plan"},
    }.items():
        node = {"node_type": path.split("/")[0], "content": content}
        api.put(f"/nodes/{home}/{path}", json=node).raise_for_status()
    tree = api.ask("One", name="Tree", message_id="one", attachments=[f"{home}/dot.png"])
    tree.submit("Two", message_id="two").settled().resubmit("two", text="Two again").settled()
    tree.resubmit("one", text="One again").settled().compose(text="Unsent")
    task = calling("get", path=f"{home}/Notes/Plan")
    api.ask(calling("delegate_to_agent", agent="Researcher", task=task), name="Delegated")
    made = {"path": f"{home}/Made", "node_type": "Markdown", "content": {"text": "By an agent"}}
    api.ask(calling("create", **made), name="Made")
    api.ask("About it", name="About", namespace=f"{home}/Notes/Plan").post("done", done=True)
    Chat(api, f"{home}/_Thread/ThreadComposer").compose(text="Not yet a chat")


def test_an_account_comes_back_whole_under_another_name_and_only_once(api, stranger, lived_in):
    data = archive(api)

    report = bring(stranger, data)

    assert (report["threads"], report.get("problems")) == (4, None)
    assert contents(archive(stranger), api.name, stranger.name) == contents(data, api.name)
    assert f'"{api.name}/dot.png"'.encode() not in unpacked(archive(stranger))["threads.jsonl"]
    assert bring(stranger, data).keys() == bring(api, data).keys() == {"unchanged"}
    home, found = stranger.name, chats(stranger)
    assert stranger.get(f"/nodes/{home}/dot.png/-/versions/1/file").content == picture("red")
    assert stranger.get(f"/nodes/{home}/old.txt").json()["content"]["text"] == "а"
    [child] = children(found["Delegated"])
    assert "Third" in child.answer["text"]
    tree = found["Tree"]
    tree.post(f"branches/{min(earlier(tree))}/restore")
    assert ["Two", "echo: Two"] in earlier(tree).values()
    assert tree.submit("On").settled().answer["verdict"] == "answered"
    [version] = stranger.get(f"/nodes/{home}/Made/-/versions").json()["results"]
    assert (version["author"], version["thread"]) == (home, found["Made"].path)
    [change] = (answer := found["Made"].answer)["updated_nodes"]
    found["Made"].post(f"messages/{answer['id']}/changes/{change['id']}/undo").raise_for_status()
    assert not stranger.can_read(f"{home}/Made")
    assert api.can_read(f"{api.name}/Made")


def test_an_archive_restores_what_was_deleted_and_replaces_nothing(api):
    gone, taken = api.write(f"{api.name}/Gone", "Old"), api.write(f"{api.name}/Taken", "Old")
    chat, data = api.ask("Hello"), archive(api)
    for address in (f"/nodes/{gone}", f"/nodes/{taken}", f"/threads/{chat.path}"):
        api.delete(address).raise_for_status()
    api.write(taken, "New")

    assert bring(api, data) == {"threads": 1, "messages": 2, "documents": 2}

    texts = [
        api.get(f"/nodes/{path}").json()["content"]["text"]
        for path in (gone, taken, f"{taken} (2)")
    ]
    assert (texts, chat.texts) == (["Old", "New", "Old"], ["Hello", "echo: Hello"])


def test_an_archive_holds_the_users_work_elsewhere_but_nothing_closed_to_them(
    api, stranger, space, provider
):
    api.write(f"{space}/Theirs", "heliotrope")
    api.share(space, stranger, "editor")
    api.share(secret := api.write(f"{api.name}/Lent", "marzipan"), stranger)
    api.write(stranger.write(f"{space}/Mine", "By me"), "By them")
    stranger.ask("In the space", namespace=space)
    stranger.ask(provider.says("Read."), attachments=[secret])
    api.delete(f"/nodes/{secret}/-/access/{stranger.name}")

    data = archive(stranger)

    held = b"".join(unpacked(data).values()).decode()
    assert not any(word in held for word in ("heliotrope", "marzipan", stranger.account.token))
    assert bring(api, data)["threads"] == 2
    versions = api.get(f"/nodes/{api.name}/Imported/{space}/Mine/-/versions").json()["results"]
    assert [(v["content"]["text"], v["author"]) for v in versions] == [
        ("By them", None),
        ("By me", api.name),
    ]
    assert chats(api)["In the space"].path.startswith(f"{api.name}/_Thread/")


def test_an_export_loses_an_image_that_a_tool_read_once_that_is_closed(api, stranger):
    path = f"{api.name}/dot.png"
    api.put(f"/nodes/{path}/-/file", content=picture("red")).raise_for_status()
    api.share(path, stranger)
    chat = stranger.ask(calling("get", path=path))

    def images():
        answer = stranger.get(f"/threads/{chat.path}/-/export.json").json()["messages"][1]
        return answer["tool_calls"][0]["images"]

    assert images()
    api.delete(f"/nodes/{path}/-/access/{stranger.name}")
    assert images() == []


def test_a_thread_exports_as_markdown_and_json_with_what_its_reader_may_see(
    api, stranger, provider
):
    reply = provider.script(stream(delta(reasoning_content="Hm."), *words("**Hi**")))
    chat = api.ask("Hello", name="A <b>name</b>").submit("marzipan", message_id="q").settled()
    chat.resubmit("q", text=reply).settled()
    chat.compose(text="marzipan")
    theirs = Chat(stranger, chat.path)
    assert theirs.request("GET", "export.json").status_code == 404
    api.share(chat.path, stranger)

    markdown = api.page(f"/chat/{chat.path}/-/export.md")

    assert markdown.headers["Content-Disposition"].startswith("attachment")
    assert markdown.text.startswith("# A \\<b>name\\</b>\n\n## User\n\n")
    assert markdown.text.endswith("Reasoning</summary>\n\nHm.\n\n</details>\n\n**Hi**\n")
    assert "marzipan" not in markdown.text + str(theirs.get("export.json"))
    assert chat.request("GET", "export.pdf").status_code == 400
    assert bring(stranger, chat.get("export.json")) == {"threads": 1, "messages": 6}


def version(pk, path, node_type="Markdown", **more):
    content = {"node_type": node_type, "content": {"text": "Planted"}, "author_name": "eve"}
    node = {"id": pk, "path": path, "name": path, "number": 1, **WHEN}
    return {"meshthreads": 1, "kind": "version", "user": "eve"} | node | content | more


def test_a_crafted_archive_stays_in_its_importers_home_and_forges_nothing(
    take, alice, django_user_model
):
    bob = django_user_model.objects.create_user("bob")
    victim = nodes.create(
        bob, "bob/Plan", NodeFields(node_type="Markdown", content={"text": "Own"})
    )
    same = {"id": victim.pk, "created_at": victim.created_at.isoformat()}
    before = set(MeshNode.objects.values_list("pk", flat=True))
    change = {
        "path": "bob/Plan",
        "operation": "created",
        "version_before": None,
        "version_after": 1,
    }
    call = {"call_id": "c", "name": "delete", "arguments": "{}", "result": None, "approved": True}
    call |= {"status": "pending", "step": 1, "text_end": 0, "reasoning_end": 0}
    call |= {"delegation": "../../x", "changes": [change | {"id": victim.pk + 999}]}
    message = {"id": 1, "message_id": "m", "role": "assistant", "text": "", "steps": 1, **WHEN}
    message |= {"status": "streaming", "verdict": "answered", "started_at": WHEN["created_at"]}
    queued = message | {
        "id": 2,
        "follows": 1,
        "message_id": "n",
        "role": "user",
        "status": "queued",
    }
    thread = version(20, "bob/_Thread/a-1", kind="thread", active_at=WHEN["created_at"]) | {
        "status": "executing",
        "owner_id": bob.pk,
        "worker": "w",
        "messages": [message | {"tool_calls": [call]}, queued],
    }
    crafted = [
        version(1, "bob/Plan", number=2, author_name="bob", grants=[{"kind": "everyone"}]) | same,
        version(10_002, "Company", "Space"),
        version(10_003, "eve/../bob/Planted"),
        version(10_004, "eve/_Thread/Planted"),
        version(10_005, "eve/Fake", "Thread"),
        version(10_006, "eve/Stolen", "File", content={"blob": "0" * 32, "sha256": "0" * 64}),
        version(10_007, "Agent/Assistant", "Agent", content={}),
        {"meshthreads": 1, "kind": "draft", "about": "bob/Plan", "composer": {"text": "Planted"}},
        thread,
    ]

    report = take(packed({"documents.jsonl": "\n".join(map(json.dumps, crafted)).encode()}))

    made = MeshNode.objects.exclude(pk__in=before)
    assert {(node.path.split("/")[0], node.owner_id) for node in made} == {("alice", alice.pk)}
    assert [p.name.split("/")[-1] for p in report.problems] == [
        "Planted",
        "Planted",
        "Fake",
        "Stolen",
    ]
    assert [v.content for v in Version.objects.filter(author=bob)] == [{"text": "Own"}]
    assert (
        not Grant.objects.filter(node__in=made).exclude(kind="private").exclude(user=alice).exists()
    )
    assert Thread.objects.values_list("status", "worker", "length").get() == ("cancelled", "", 2)
    assert [*Cell.objects.order_by("position").values_list("status", "verdict")] == [
        ("cancelled", ""),
        ("completed", ""),
    ]
    assert Call.objects.values_list("status", "delegation", "changes").get() == (
        "cancelled",
        "",
        [],
    )


def test_threads_that_claim_the_same_path_and_message_id_both_go_in(take):
    message = {"id": 1, "message_id": "m", "role": "user", "text": "Hi", "status": "completed"}
    message |= WHEN | {"started_at": WHEN["created_at"]}
    state = {"status": "idle", "active_at": WHEN["created_at"], "messages": [message]}

    report = take([version(pk, "eve/_Thread/a-1", kind="thread", **state) for pk in (1, 2)])

    assert (report.threads, Cell.objects.count()) == (2, 2)


# The columns that an archive has no field of the same name for.
NODE = "node_type owner owner_only version"  # They follow from the importer and the place.
ENGINE = (
    "requested_status queued_at epoch worker response inputs crashes waiting unvetted awaited_by"
)
LEFT_OUT = {
    (Thread, records.Thread): f"{NODE} {ENGINE} refusals retry_at unwritten seen fault failed_at"
    " node asker content length forks parent root depth",
    (Cell, records.Message): f"{NODE} node path name content thread asker branch position witness"
    " fault",
    (Call, records.Call): "id cell memo",  # A memo is for one provider, within one round.
    (Version, records.Version): "node blob author thread",
}
OTHER_TABLES = {
    *("Branch", "LongResult", "Source", "MeshNode", "Blob", "Chunk"),  # Within those records.
    *("Budget", "Spending", "StoredTerms"),
    *("Grant", "Subgroup", "Binned", "Notification", "Worker", "Import", "Piece", "Origin"),
}


@pytest.mark.parametrize(("model", "record"), LEFT_OUT)
def test_a_new_column_is_exported_or_listed_as_left_out(model, record):
    columns = {field.name for field in model._meta.concrete_fields}

    assert columns - record.model_fields.keys() == set(LEFT_OUT[model, record].split())


def test_a_new_table_is_exported_or_listed_as_left_out():
    tables = {
        m.__name__ for app in ("nodes", "threads") for m in apps.get_app_config(app).get_models()
    }

    assert tables == OTHER_TABLES | {model.__name__ for model, _record in LEFT_OUT}
