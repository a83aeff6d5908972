"""Every role against every way in. A way either shows the secret or gives nothing away."""

import json
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from tests import samples
from tests.clients import Api, Chat
from tests.threads.tools.steps import calling, use

SECRET = "heliotrope"  # In what readers may see.
OWNERS = "marzipan"  # In a draft, a queued message and an earlier branch.
ROLES = ["none", "denied", "revoked", "staff", "viewer", "editor", "admin"]
READERS = {"viewer", "editor", "admin"}


@pytest.fixture(scope="module")
def world(site, accounts, provider):
    with Api(site.url, next(accounts)) as owner:
        space = f"Space{owner.name}"
        owner.put(f"/nodes/{space}", json={"node_type": "Space"})
        document = owner.write(f"{space}/Folder/Plan", f"Old {SECRET}")
        owner.write(document, f"New {SECRET}")
        owner.delete("/nodes/" + owner.write(f"{space}/Folder/{OWNERS}", OWNERS))
        file, image = f"{space}/Folder/Notes.txt", f"{space}/Folder/Photo.png"
        for age, color in (("Old", "red"), ("New", "teal")):
            for path, data in ((file, f"{age} {SECRET}"), (image, samples.image(color=color))):
                owner.put(f"/nodes/{path}/-/file", content=data).raise_for_status()
        prompt, _ = provider.pauses(SECRET)
        chat = owner.ask("Hello", namespace=f"{space}/Folder", message_id="hello")
        chat.submit(OWNERS, message_id="edited").settled()
        chat.post("messages/edited/resubmit", text=prompt)
        chat.streamed(SECRET).submit(OWNERS, message_id="queued")
        chat.request("PATCH", "composer", text=OWNERS)
        about = f"{document}/_Thread/{owner.name}/ThreadComposer"
        Chat(owner, about).request("PATCH", "composer", text=OWNERS)
        [branch] = chat.thread["branches"]
        yield SimpleNamespace(
            owner=owner,
            space=space,
            document=document,
            file=file,
            image=image,
            chat=chat,
            about=about,
            branch=branch["id"],
        )
        chat.post("stop")


@pytest.fixture(scope="module", params=ROLES)
def visitor(request, site, accounts, world):
    with Api(site.urls[-1], next(accounts)) as api:
        api.role, owner = request.param, world.owner
        if api.role in {*READERS, "denied", "revoked"}:
            owner.share(world.space, api, api.role if api.role in READERS else "admin")
        if api.role == "denied":
            owner.share(f"{world.space}/Folder", api, denied=True)
        if api.role == "revoked":
            owner.delete(f"/nodes/{world.space}/-/access/{api.name}")
        if api.role == "staff":
            site.manage("createtoken", api.name, "--admin")
        yield api


def first_event(api, address):
    with api.stream("GET", address) as response:
        return next(line for line in response.iter_lines() if "{" in line)


def chat_socket(api, world):
    with api.socket() as socket:
        socket.send(json.dumps({"action": "watch", "ref": 1, "path": world.chat.path}))
        seen = ""
        while SECRET not in seen and "not_found" not in seen:
            seen += socket.recv(30)
        return seen


def node_socket(api, world):
    with api.socket(route=f"node?path={quote(world.document)}") as socket:
        return socket.recv(30)


def attachment(api, world):
    response = api.post("/threads", json={"text": "Read", "attachments": [world.document]})
    return Chat(api, response.json()["path"]).settled().texts if response.is_success else ""


def copy(api, world):
    response = Chat(api, world.chat.path).post("copy")
    return Chat(api, response.json()["path"]).messages if response.is_success else ""


def copy_tool(api, world):
    use(api, "copy", path=f"{world.space}/Folder", to=f"{api.name}/Taken")
    return api.get(f"/nodes?q=path:{api.name}/Taken scope:subtree").text


def picture(api, address):
    return SECRET if api.page(f"/workspace/{address}").content.startswith(b"\x89PNG") else ""


WAYS = {
    "file page": lambda api, w: api.page(f"/workspace/{w.file}").text,
    "download": lambda api, w: api.get(f"/nodes/{w.file}/-/file").text,
    "download page": lambda api, w: api.page(f"/workspace/{w.file}/-/file").text,
    "earlier download": lambda api, w: api.get(f"/nodes/{w.file}/-/versions/1/file").text,
    "earlier download page": lambda api, w: api.page(f"/workspace/{w.file}/-/history/1/file").text,
    "picture": lambda api, w: picture(api, f"{w.image}/-/picture"),
    "earlier picture": lambda api, w: picture(api, f"{w.image}/-/history/1/picture"),
    "node": lambda api, w: api.get(f"/nodes/{w.document}").text,
    "node page": lambda api, w: api.page(f"/workspace/{w.document}").text,
    "node socket": node_socket,
    "node events": lambda api, w: first_event(api, f"/nodes/{w.document}/-/events"),
    "versions": lambda api, w: api.get(f"/nodes/{w.document}/-/versions").text,
    "one version": lambda api, w: api.get(f"/nodes/{w.document}/-/versions/1").text,
    "history page": lambda api, w: api.page(f"/workspace/{w.document}/-/history/2").text,
    "search": lambda api, w: api.get(f"/nodes?q={SECRET} path:{w.space} scope:subtree").text,
    "search page": lambda api, w: api.page(f"/search?q=New path:{w.space} scope:subtree").text,
    "messages": lambda api, w: Chat(api, w.chat.path).request("GET", "messages").text,
    "chat page": lambda api, w: api.page(f"/chat/{w.chat.path}").text,
    "earlier messages": lambda api, w: api.page(f"/chat/{w.chat.path}/-/before/99").text,
    "messages in a gap": lambda api, w: api.page(f"/chat/{w.chat.path}/-/between/0/99").text,
    "beside a chat": lambda api, w: api.page(f"/beside?path={w.document}").text,
    "palette": lambda api, w: api.page("/palette?q=New helio").text,
    "chat socket": chat_socket,
    "chat events": lambda api, w: first_event(api, f"/threads/{w.chat.path}/-/events"),
    "attachment": attachment,
    "copy": copy,
    "reference": lambda api, w: api.ask(f"@{w.document}").texts,
    "get tool": lambda api, w: use(api, "get", path=w.document),
    "get tool on a chat": lambda api, w: use(api, "get", path=w.chat.path),
    "search tool": lambda api, w: use(api, "search", query=f"New path:{w.space} scope:subtree"),
    "copy tool": copy_tool,
    "sub-thread": lambda api, w: use(
        api, "delegate_to_agent", agent="Researcher", task=calling("get", path=w.document)
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_readers_see_the_content_and_nobody_sees_the_owners_own(visitor, world, way):
    seen = str(WAYS[way](visitor, world))

    assert (SECRET in seen) == (visitor.role in READERS)
    assert OWNERS not in seen


def test_drafts_queues_branches_and_the_bin_do_not_exist_for_others(visitor, world):
    thread = f"/threads/{world.chat.path}"
    addresses = [
        f"{thread}/-/composer",
        f"{thread}/-/branches/{world.branch}/messages",
        f"/nodes/{world.chat.path}/queued",
        f"/nodes/{world.about}",
        f"/nodes/{world.about}/-/events",
        f"/threads/{world.about}/-/composer",
    ]

    assert [visitor.get(address).status_code for address in addresses] == [404] * len(addresses)
    assert OWNERS not in visitor.get(thread).text + visitor.get("/bin").text
    assert visitor.get(f"/nodes?q={OWNERS} nodeType:(ThreadMessage OR Markdown)").json() == {
        "results": [],
        "next": None,
    }


def test_only_the_owner_changes_a_thread_and_only_editors_a_document(visitor, world):
    chat, refused = Chat(visitor, world.chat.path), 403 if visitor.role in READERS else 404

    changes = [
        chat.post("messages", text="Mine"),
        chat.post("stop"),
        chat.post("messages/hello/resubmit"),
        chat.request("PATCH", "composer", text="Mine"),
        chat.request("DELETE", "messages/hello"),
        chat.request("DELETE"),
    ]
    edit = visitor.patch(f"/nodes/{world.document}", json={"name": visitor.role})

    assert {response.status_code for response in changes} == {refused}
    by_tool = use(visitor, "patch", path=world.document, content={"by": visitor.role})
    assert (by_tool["status"] == "success") == edit.is_success
    assert edit.status_code == (200 if visitor.role in ("editor", "admin") else refused)


def test_a_readers_stream_shows_a_message_only_once_it_leaves_the_queue(api, stranger, provider):
    prompt, gate = provider.pauses()
    chat = api.start(prompt).streamed("First part.")
    api.share(chat.path, stranger)

    with Chat(stranger, chat.path).events() as events:
        next(events)
        chat.submit(OWNERS, message_id="withdrawn").request("DELETE", "messages/withdrawn")
        chat.submit("Next", message_id="next").request("PATCH", "composer", text=OWNERS)
        gate.set()
        seen = []
        while "echo: Next" not in json.dumps(seen):
            seen.append(next(events))

    [shown] = [d["messages"]["next"] for _, d in seen if "next" in d.get("messages", ())]
    assert (shown["text"], shown["status"]) == ("Next", "completed")
    assert OWNERS not in json.dumps(seen)


def test_a_revoked_readers_open_streams_end(api, stranger, space):
    document, chat = api.write(f"{space}/Plan"), api.ask("Hello", namespace=space)
    api.share(space, stranger)

    with (
        stranger.events(f"/nodes/{document}/-/events") as node,
        Chat(stranger, chat.path).events() as thread,
    ):
        next(node), next(thread)
        api.delete(f"/nodes/{space}/-/access/{stranger.name}")

        assert (list(node), list(thread)) == ([], [])


def test_a_copy_leaves_out_attachments_that_its_taker_cannot_read(api, stranger, provider):
    prompt = provider.says("Read.")
    chat = api.ask(prompt, attachments=[api.write(f"{api.name}/Private", SECRET)])
    api.share(chat.path, stranger)

    own = Chat(stranger, Chat(stranger, chat.path).post("copy").json()["path"])
    own.submit(stranger.name).settled()

    assert [text for _, text in provider.history(stranger.name)] == [prompt, "Read.", stranger.name]
    assert len(chat.messages) == 2
