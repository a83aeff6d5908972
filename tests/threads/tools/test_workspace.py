import json
import re
from base64 import b64encode

import pytest

from bench.rig.processes import until
from tests import samples
from tests.providers.scripted import Gate, stream, words
from tests.threads.tools.steps import DONE, calling, decide, statuses, step, text_of, use


def test_the_default_agent_is_offered_the_tools_of_the_interface(api, provider):
    api.ask(api.name)

    tools = {
        t["function"]["name"]: t["function"]
        for t in provider.requests(api.name)[0]["body"]["tools"]
    }
    wanted = {"search": ["query"], "get": ["path"], "patch": ["path", "content"], "check_inbox": []}
    wanted |= {"delegate_to_agent": ["agent", "task"], "submit_message": ["thread_path", "text"]}
    assert {name: tools[name]["parameters"]["required"] for name in wanted} == wanted
    assert {"create", "delete", "edit_content", "move", "copy", "handoff_to_agent"} < tools.keys()
    assert not {"web_search", "fetch_page"} & tools.keys()


def test_search_and_get_find_what_the_user_can_read(api, stranger):
    mine = api.write(f"{api.name}/Plans/Größe 路线", "The quince harvest")
    theirs = stranger.write(f"{stranger.name}/Plan", "The quince crop")

    found = json.loads(use(api, "search", query="quince nodeType:Markdown")["result"])

    assert [hit["path"] for hit in found["results"]] == [mine]
    assert use(api, "get", path=mine)["result"] == "The quince harvest"
    assert f"{mine} (Markdown)" in use(api, "get", path=f"{api.name}/Plans/*")["result"]
    assert use(api, "get", path=theirs)["result"] == f"Error: There is nothing at “{theirs}”."


def test_search_says_where_its_next_page_starts(api):
    written = {api.write(f"{api.name}/Many/{number}") for number in range(30)}
    query = f"namespace:{api.name}/Many"

    first = json.loads(use(api, "search", query=query)["result"])
    rest = json.loads(use(api, "search", query=query, offset=str(first["next_offset"]))["result"])

    assert {hit["path"] for hit in first["results"] + rest["results"]} == written
    assert "next_offset" not in rest


def test_calls_of_one_step_run_in_order_and_sign_their_versions(api, provider):
    path = f"{api.name}/Notes/Plan"
    calls = [
        ("create", {"path": path, "node_type": "Markdown", "content": {"text": "One two"}}),
        ("edit_content", {"path": path, "old_text": "two", "new_text": "three"}),
        ("copy", {"path": f"{api.name}/Notes", "to": f"{api.name}/Copy"}),
        ("patch", {"path": path, "content": {"text": "Four"}}),
        ("move", {"path": path, "to": f"{api.name}/Moved"}),
    ]

    chat = api.ask(provider.script(step(*calls), DONE))

    assert (chat.answer["verdict"], statuses(chat)) == ("answered", ["success"] * 5)
    assert text_of(api, f"{api.name}/Moved") == "Four"
    assert text_of(api, f"{api.name}/Copy/Plan") == "One three"
    versions = api.get(f"/nodes/{api.name}/Moved/-/versions").json()["results"]
    assert {(v["author"], v["agent"], v["thread"]) for v in versions} == {
        (api.name, "Assistant", chat.path)
    }
    changed = [
        (c["path"], c["operation"], c["version_before"]) for c in chat.answer["updated_nodes"]
    ]
    assert changed == [(f"{api.name}/Moved", "moved", None), (f"{api.name}/Copy", "created", None)]


@pytest.mark.parametrize(
    ("tool", "arguments", "says"),
    [
        ("patch", {"content": {"text": 5}}, "needs its text"),
        ("patch", {"content": {"text": None}}, "needs its text"),
        ("patch", {"contents": {}}, "`patch` takes path, content"),
        ("create", {"content": {"text": "New"}}, "already"),
        ("edit_content", {"old_text": "absent", "new_text": ""}, "does not occur"),
        ("edit_content", {"old_text": "a", "new_text": "b"}, "occurs 2 times"),
        ("move", {"to": "../up"}, "No part of a path"),
        ("copy", {"to": "Nowhere/Plan"}, "nothing at"),
        ("get", {"path": "a\x00b\nc"}, "control characters"),
        ("no_such_tool", {}, "only: "),
    ],
)
def test_b34_a_refused_call_changes_nothing_and_says_why(api, tool, arguments, says):
    path = api.write(f"{api.name}/Plan", "a a")

    made = use(api, tool, **{"path": path} | arguments)

    assert (made["status"], made["result"][:7]) == ("failed", "Error: ")
    assert says in made["result"]
    assert api.get(f"/nodes/{path}").json()["version"] == 1


def test_a_tool_cannot_touch_a_threads_state_or_read_a_draft(api):
    other = api.ask("Hello")
    other.compose(text="Unsent")

    assert use(api, "patch", path=other.path, content={"status": "done"})["status"] == "failed"
    assert use(api, "get", path=f"{api.name}/_Thread/ThreadComposer")["status"] == "failed"
    assert use(api, "get", path=other.path)["result"] == "user: Hello\n\nassistant: echo: Hello"


def test_a_long_result_is_paged_and_none_of_it_lost(api, provider):
    text = "".join(f"Zeile {number} é🚀\n" for number in range(4000))
    chat = api.ask(f'case=tool name=get args={{"path": "{api.write(f"{api.name}/Long", text)}"}}')
    footer, pages = re.compile(r"\n\n\[This is .* result=(\d+) and offset=(\d+)\.\]\Z"), []

    while more := footer.search(page := chat.answer["tool_calls"][0]["result"]):
        pages.append(page[: more.start()])
        arguments = {"result": more[1], "offset": more[2]}
        chat.submit(provider.script(step(("read_more", arguments)), DONE)).settled()

    assert len(pages) == 2
    assert "".join([*pages, page]) == text
    assert use(api, "read_more", **arguments)["status"] == "failed"  # It is another thread's.


def test_the_step_limit_ends_a_model_that_never_stops(own_site, provider):
    _, api = own_site(MESH_MAX_STEPS="3")

    answer = api.ask(provider.script(step(("check_inbox", {})))).answer

    assert (answer["status"], len(answer["tool_calls"])) == ("error", 3)
    assert "step limit" in answer["error"]


def test_a_change_happens_once_across_a_crash(own_site, provider):
    site, api = own_site()
    path, gate = api.write(f"{api.name}/Count", "|"), Gate()
    edit = "edit_content", {"path": path, "old_text": "|", "new_text": "x|"}
    prompt = provider.script(step(edit), stream(*words("Added"), gate, *words(" one.")))
    chat = api.start(prompt).streamed("Added")

    site.workers[0].kill()
    gate.set()
    site.workers[0].start()
    site.wait()

    assert (chat.settled().answer["text"], statuses(chat)) == ("Added one.", ["success"])
    assert text_of(api, path) == "x|"


def undo(chat, number=0):
    answer = chat.answer
    return chat.post(
        f"messages/{answer['id']}/changes/{answer['updated_nodes'][number]['id']}/undo"
    )


def test_each_kind_of_change_has_a_diff_and_can_be_undone(api, provider):
    edited, moved, deleted = (api.write(f"{api.name}/{name}", "Old") for name in "ABC")
    calls = [
        ("patch", {"path": edited, "content": {"text": "Newer"}}),
        ("patch", {"path": edited, "content": {"text": "Newest"}}),
        ("move", {"path": moved, "to": f"{moved}2"}),
        ("create", {"path": f"{api.name}/D", "content": {"text": "Made"}}),
        ("delete", {"path": deleted}),
    ]
    chat = decide(api.start(provider.script(step(*calls), DONE)), True).settled()
    first = f"messages/{chat.answer['id']}/changes/{chat.answer['updated_nodes'][0]['id']}"
    assert chat.get(first)["diff"] == ["-Old", "+Newest"]

    assert [undo(chat, number).status_code for number in (0, 1, 2, 3, 0)] == [204] * 5

    assert [text_of(api, path) for path in (edited, moved, deleted)] == ["Old"] * 3
    assert not api.can_read(f"{api.name}/D")
    assert all(change["undone"] for change in chat.answer["updated_nodes"])


def test_undo_never_overwrites_a_later_edit_and_is_the_owners(api, stranger, space, provider):
    path = api.write(f"{space}/Plan", "Old")
    api.share(space, stranger, "editor")
    change = "patch", {"path": path, "content": {"text": "New"}}
    chat = api.ask(provider.script(step(change), DONE), namespace=space)
    assert undo(type(chat)(stranger, chat.path)).status_code == 403

    stranger.write(path, "Theirs")

    assert undo(chat).status_code == 409
    assert text_of(api, path) == "Theirs"


def test_undo_of_a_copy_spares_later_work_inside_it(api):
    api.write(f"{api.name}/Folder/Plan")
    edited, untouched = (
        api.ask(calling("copy", path=f"{api.name}/Folder", to=f"{api.name}/{to}")) for to in "AB"
    )

    api.write(f"{api.name}/A/Plan", "Hours of work")

    assert [undo(chat).status_code for chat in (edited, untouched)] == [409, 204]


@pytest.mark.parametrize("read_by", ["tool", "attachment"])
def test_a_patch_never_overwrites_an_edit_that_the_model_has_not_seen(api, provider, read_by):
    path = api.write(f"{api.name}/Plan", "One")
    get, patch = ("get", {"path": path}), ("patch", {"path": path, "content": {"text": "Agent"}})
    chat = api.ask(calling("get", path=path)) if read_by == "tool" else api.ask(f"@{path}")
    api.write(path, "A colleague's")

    chat.submit(provider.script(step(patch), step(get, patch), DONE)).settled()

    assert statuses(chat) == ["failed", "success", "success"]
    assert chat.answer["tool_calls"][1]["result"] == "A colleague's"


def test_a_folder_can_be_renamed_while_its_chat_edits_it(api, provider):
    path = api.write(f"{api.name}/Folder/Plan")
    for number in range(3):
        edits = [("patch", {"path": path, "content": {"text": f"{number} {n}"}}) for n in range(20)]
        chat = api.start(provider.script(step(*edits), DONE), namespace=f"{api.name}/Folder")
        until(lambda number=number: text_of(api, path).startswith(f"{number} "))

        for old, new in (("Folder", "Other"), ("Other", "Folder")):
            moved = api.post(f"/nodes/{api.name}/{old}/-/move", json={"to": f"{api.name}/{new}"})
            assert moved.status_code == 200

        assert chat.settled().answer["status"] == "completed"


@pytest.mark.parametrize("way", ["attachment", "get"])
def test_an_image_reaches_the_provider(api, provider, way):
    path = f"{api.name}/Photo.png"
    api.put(f"/nodes/{path}/-/file", content=samples.image()).raise_for_status()
    picture = b64encode(api.page(f"/workspace/{path}/-/picture").content).decode()

    if way == "attachment":
        api.ask(provider.says("Teal."), attachments=[path])
    else:
        use(api, "get", path=path)

    mine = [str(sent["body"]) for sent in provider.received if path in str(sent["body"])]
    assert "".join(mine).count(f"data:image/png;base64,{picture}") == 1
