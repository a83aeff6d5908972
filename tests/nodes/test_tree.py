from datetime import timedelta

import pytest
from django.utils import timezone

from nodes import operations, tree
from nodes.models import Binned, MeshNode, Version
from nodes.operations import NodeFields
from nodes.tasks import empty_bin
from tests.clients import Chat


def move(api, path, to):
    return api.post(f"/nodes/{path}/-/move", json={"to": to})


def binned(api):
    return {entry["path"]: entry["id"] for entry in api.get("/bin").json()["results"]}


def test_every_change_is_a_version_with_its_author_a_diff_and_a_way_back(api, stranger, space):
    api.share(space, stranger, "editor")
    address = "/nodes/" + api.write(f"{space}/Plan", "one\ntwo")
    stranger.write(f"{space}/Plan", "one\nthree")

    restored = api.post(f"{address}/-/versions/1/restore").json()

    versions = api.get(f"{address}/-/versions").json()["results"]
    assert [(v["version"], v["author"], v["content"]["text"]) for v in versions] == [
        (3, api.name, "one\ntwo"),
        (2, stranger.name, "one\nthree"),
        (1, api.name, "one\ntwo"),
    ]
    assert restored["content"]["text"] == "one\ntwo"
    assert api.get(f"{address}/-/versions/2").json()["diff"] == [" one", "-two", "+three"]
    assert api.get(f"{address}/-/versions/{'9' * 30}").status_code == 404


def test_a_node_that_is_sent_back_cannot_overwrite_a_newer_one(api):
    address = f"/nodes/{api.write(f'{api.name}/Plan')}"
    seen = api.get(address).json()
    api.write(f"{api.name}/Plan", "Newer")

    assert api.put(address, json=seen).status_code == 412
    assert api.delete(address, headers={"If-Match": '"1"'}).status_code == 412
    assert api.get(address).json()["content"]["text"] == "Newer"


def test_a_move_takes_the_subtree_with_its_versions_and_grants_and_no_neighbour(api, stranger):
    home = api.name
    for path in ("Pläne/Q3/Notes", "Pläne-2/Other", "Pläne 0"):
        api.write(f"{home}/{path}")
    api.share(f"{home}/Pläne/Q3", stranger)

    moved = move(api, f"{home}/Pläne", f"{home}/Archiv/計画")

    assert moved.json()["name"] == "計画"
    assert stranger.can_read(f"{home}/Archiv/計画/Q3/Notes")
    assert len(api.get(f"/nodes/{home}/Archiv/計画/Q3/Notes/-/versions").json()["results"]) == 1
    left = [api.can_read(f"{home}/{path}") for path in ("Pläne/Q3", "Pläne-2/Other", "Pläne 0")]
    assert left == [False, True, True]


@pytest.mark.parametrize(
    ("to", "status"),
    [
        ("~/A/Inside", 400),
        ("~/B", 409),
        ("~/_Thread/A", 403),
        ("Nowhere/A", 404),
        ("Top", 400),
        ("~/../A", 400),
        ("~/" + "x" * 1980, 400),
    ],
)
def test_a_bad_move_is_refused_and_changes_nothing(api, to, status):
    api.write(f"{api.name}/A/A document with a long name")
    api.write(f"{api.name}/B")

    assert move(api, f"{api.name}/A", to.replace("~", api.name)).status_code == status
    assert api.can_read(f"{api.name}/A/A document with a long name")


def test_a_round_goes_on_while_its_folder_moves(api, space, provider):
    prompt, gate = provider.pauses()
    chat = api.start(prompt, namespace=f"{space}/Old").streamed("First part.")

    with chat.events() as events:
        next(events)
        move(api, f"{space}/Old", f"{space}/New")
        gate.set()
        name, snapshot = next(events)

    moved = Chat(api, chat.path.replace("/Old/", "/New/"))
    assert (name, snapshot["path"]) == ("snapshot", moved.path)
    assert moved.settled().answer["text"] == "First part. Second part."
    assert moved.submit("More").settled().answer["text"] == "echo: More"


def test_deleting_a_folder_stops_its_rounds_and_restoring_brings_all_back(api, space, provider):
    prompt, _ = provider.pauses()
    chat = api.start(prompt, namespace=f"{space}/Plans").streamed("First part.").submit("Queued")
    document = api.write(f"{space}/Plans/Q3")

    assert api.delete(f"/nodes/{space}/Plans").status_code == 204
    assert not api.can_read(document)
    assert (
        api.get("/threads").json()["results"] == api.get("/notifications").json()["results"] == []
    )
    assert api.post(f"/bin/{binned(api)[f'{space}/Plans']}/restore").status_code == 200

    assert api.can_read(document)
    assert (chat.thread["status"], chat.texts) == ("cancelled", [prompt, "First part.", "Queued"])
    assert binned(api) == {}


def test_a_restore_never_overwrites_and_never_drops_a_folders_privacy(api, space):
    document = api.write(f"{space}/Secret/Plan", "Old")
    api.put(f"/nodes/{space}/Secret/-/private")
    api.delete(f"/nodes/{document}")
    entry = f"/bin/{binned(api)[document]}"

    api.write(document, "New")
    assert api.post(f"{entry}/restore").status_code == 409
    api.delete(f"/nodes/{space}/Secret")
    assert "is gone" in api.post(f"{entry}/restore").json()["detail"]
    elsewhere = api.post(f"{entry}/restore", json={"to": f"{api.name}/Plan"})

    assert elsewhere.json()["content"]["text"] == "Old"


def test_a_deleted_space_can_be_restored_or_purged(api, space):
    document = api.write(f"{space}/Plan")

    api.delete(f"/nodes/{space}")
    api.post(f"/bin/{binned(api)[space]}/restore")
    assert api.can_read(document)
    api.delete(f"/nodes/{space}")

    assert api.delete(f"/bin/{binned(api)[space]}").status_code == 204
    assert binned(api) == {}


def test_the_bin_empties_itself_after_thirty_days(alice):
    for name, days in (("Old", 31), ("Recent", 29)):
        operations.create(alice, f"alice/{name}/Inner", NodeFields(node_type="Folder"))
        tree.delete(alice, f"alice/{name}")
        when = timezone.now() - timedelta(days=days)
        Binned.objects.filter(came_from=f"alice/{name}").update(deleted_at=when)

    empty_bin()

    assert [entry.came_from for entry in tree.binned(alice)] == ["alice/Recent"]
    assert MeshNode.objects.filter(name="Inner").count() == 1
    assert sorted(Version.objects.filter(author=alice).values_list("name", flat=True)) == [
        "Inner",
        "Recent",
    ]


def test_users_and_spaces_share_one_set_of_names(site, api, stranger):
    space = f"Team{api.name}"
    api.put(f"/nodes/{space}", json={"node_type": "Space"})

    for name in (space.upper(), api.name, "agent"):
        response = stranger.put(f"/nodes/{name}", json={"node_type": "Space"})
        assert (response.status_code, "belongs to" in response.json()["detail"]) == (409, True)
    assert "belongs to" in site.manage("createtoken", space, "--create-user", check=False).stderr
    assert api.put("/nodes/_Bin", json={"node_type": "Space"}).status_code == 403


def test_a_private_chat_stays_its_owners_wherever_its_document_goes(api, stranger, space):
    plan = api.write(f"{api.name}/Plan")
    chat = api.ask("Between us", namespace=plan)
    api.share(space, stranger)
    stranger.share(stranger.name, api, "editor")

    assert move(api, plan, f"{stranger.name}/Plan").status_code == 409
    move(api, plan, f"{space}/Plan")

    moved = chat.path.replace(plan, f"{space}/Plan")
    assert (api.can_read(moved), stranger.can_read(moved)) == (True, False)
    assert api.delete(f"/nodes/{space}").status_code == 204


def test_a_document_returns_to_its_own_folder_and_not_to_its_namesake(api, stranger, space):
    api.share(space, stranger)
    pay = api.write(f"{space}/HR/Pay")
    api.put(f"/nodes/{space}/HR/-/private")
    api.delete(f"/nodes/{pay}")
    move(api, f"{space}/HR", f"{space}/Old HR")
    api.write(f"{space}/HR/Other")

    restored = api.post(f"/bin/{binned(api)[f'{space}/Old HR/Pay']}/restore").json()["path"]

    assert (restored, stranger.can_read(restored)) == (f"{space}/Old HR/Pay", False)


def test_a_user_who_takes_a_spaces_old_name_gets_none_of_its_bin(site, api):
    name = f"sales{api.name}"
    api.put(f"/nodes/{name}", json={"node_type": "Space"})
    api.delete("/nodes/" + api.write(f"{name}/Pay"))
    move(api, name, name.upper()).raise_for_status()
    move(api, name.upper(), f"old{name}")

    token = site.manage("createtoken", name, "--create-user").stdout.splitlines()[-1]

    assert api.get("/bin", headers={"Authorization": f"Bearer {token}"}).json()["results"] == []
    assert list(binned(api)) == [f"old{name}/Pay"]
    assert api.delete(f"/bin/{'9' * 30}").status_code == 404


def test_the_bin_follows_the_deleters_access(api, stranger, space):
    api.write(f"{space}/Project/Plan")
    api.share(f"{space}/Project", stranger, "admin")

    stranger.delete(f"/nodes/{space}/Project")
    stranger.post(f"/bin/{binned(stranger)[f'{space}/Project']}/restore").raise_for_status()
    stranger.delete(f"/nodes/{space}/Project/Plan").raise_for_status()
    api.delete(f"/nodes/{space}/Project/-/access/{stranger.name}")

    assert binned(stranger) == {}
