from dataclasses import replace
from datetime import timedelta
from io import BytesIO

import pytest
from django.db import connection
from django.utils import timezone
from websockets.exceptions import ConnectionClosed

from harnesses.runtimes.models import Login
from meshsite.accounts import deletion, guests
from meshsite.models import AuditEntry, User
from nodes import access, operations, paths, sharing, tree
from nodes.catalogs import site_account
from nodes.errors import Conflict
from nodes.files import uploads
from nodes.models import Blob, MeshNode, Version
from nodes.search.run import search
from tests.clients import Api, Chat
from tests.meshsite.people import Person
from tests.providers.scripted import Reply
from tests.threads.tools.steps import calling, children, waiting
from threads import operations as threads
from threads import preferences
from threads.inputs import FirstMessage
from threads.transfer import uploads as exports
from threads.transfer.models import Piece


def leave(api):
    return Person(api.url, api).submit("/account/delete", name=api.name)


def token_for(site, api, *options):
    token = site.manage("createtoken", api.name, *options).stdout.split()[-1]
    return Api(site.url, replace(api.account, token=token))


def write(user, path):
    fields = operations.NodeFields(node_type="Markdown", content={"text": f"quince {user}"})
    operations.put(user, path, fields)


def found(user):
    return {hit.node.path for hit in search(user, "quince", 20)}


def host(name, *editors):
    write(user := User.objects.create_user(name), f"{name}/Open")
    for guest in editors:
        sharing.grant(user, f"{name}/Open", guest.username, sharing.Share(role="editor"))
    return user


def test_deactivating_ends_sockets_streams_tokens_and_rounds_for_good(site, api, admin, provider):
    prompt, _gate = provider.pauses("Working")
    parent = api.start(calling("delegate_to_agent", agent="Assistant", task=prompt))
    waiting(parent, "sub_threads")
    child = children(parent)[0].streamed("Working").submit("Queued")
    waiting(asking := api.start(calling("delete", path=api.write(f"{api.name}/Plan"))))
    limit = Reply(
        body={"error": {"message": "Slow down"}}, status=429, headers={"Retry-After": "900"}
    )
    parked = api.ask(provider.script(limit))

    with api.socket() as socket, parent.events() as events:
        next(events)
        admin.act("deactivate", api.name)
        list(events)
        with pytest.raises(ConnectionClosed) as closed:
            while True:
                socket.recv(30)
    assert closed.value.rcvd.code == 4401

    admin.change(api.name, is_active="on")
    assert api.get("/threads").status_code == 401
    assert Person(api.url, api).name is None
    with token_for(site, api) as back:
        for chat in (parent, child, asking, parked):
            thread = Chat(back, chat.path).thread
            assert (thread["status"], thread["pending"]) == ("cancelled", [])


def test_deleting_takes_what_was_theirs_and_leaves_what_was_shared(
    site, api, stranger, space, admin, provider
):
    api.share(space, stranger, "editor")
    kept, own = api.write(f"{space}/Plan", "Stays"), api.write(f"{api.name}/Open/Diary")
    api.put(f"/nodes/{(alone := f'Alone {api.name}')}", json={"node_type": "Space"})
    api.share(f"{api.name}/Open", stranger, "editor")
    stranger.share(theirs := stranger.write(f"{stranger.name}/Notes"), api)
    visit = stranger.ask("A guest", namespace=f"{api.name}/Open")
    prompt, _gate = provider.pauses("Working")
    running = api.start(prompt, namespace=space).streamed("Working")
    person = Person(api.url, api)

    assert f"{stranger.name} becomes its admin" in person.get("/account/delete").text
    assert "not your user name" in person.submit("/account/delete", name="me").text
    assert "are deleted" in leave(api).text

    assert api.get("/threads").status_code == 401
    assert stranger.get(f"/nodes/{kept}").json()["content"] == {"text": "Stays"}
    assert stranger.get(f"/nodes/{kept}/-/versions").status_code == 200
    assert not any(map(stranger.can_read, [running.path, own, visit.path]))
    [moved] = stranger.get("/threads").json()["results"]
    assert Chat(stranger, moved["path"]).texts == ["A guest", "echo: A guest"]
    stranger.share(space, "*", "viewer", denied=False)
    assert "You became admin" in stranger.page("/account").text
    assert stranger.put(f"/nodes/{alone}", json={"node_type": "Space"}).status_code == 201
    with token_for(site, api, "--create-user") as namesake:
        assert not any(map(namesake.can_read, [own, theirs, running.path]))
        assert namesake.get("/threads").json()["results"] == []
    assert api.name not in admin.audit_log(action="account_deleted")


def test_what_others_wrote_in_a_deleted_home_passes_to_them(alice):
    bob, eve, away, out = map(User.objects.create_user, ["bob", "eve", "away", "out"])

    write(alice, "alice/Open/Edited")
    for guest in (bob, eve, away, out):
        sharing.grant(alice, "alice/Open", guest.username, sharing.Share(role="editor"))
    write(eve, "alice/Open/Edited")
    for author in (bob, eve):
        write(author, "alice/Open/Deep/Plan")
    write(alice, "alice/Open/Deep/Plan/Hers alone")
    write(away, "alice/Open/Away")
    write(out, "alice/Open/Taken from them")
    uploads.put(bob, "alice/Open/Scan.txt", BytesIO(b"quince"))
    sharing.revoke(alice, "alice/Open", "out")
    User.objects.filter(pk=away.pk).update(is_active=False)

    deletion.delete_account(alice, alice)

    plan, scan = (f"bob/{guests.FOLDER}/Open/{name}" for name in ("Deep/Plan", "Scan.txt"))
    assert found(bob) == {plan, scan}
    assert found(eve) == {plan, f"eve/{guests.FOLDER}/Open/Edited"}
    assert (found(away), found(out)) == ({f"away/{guests.FOLDER}/Open/Away"}, set())
    assert access.role(eve, plan) == access.Role.EDITOR
    assert (Version.objects.filter(node__path=plan).count(), Blob.objects.count()) == (2, 1)
    told = AuditEntry.objects.filter(action="work_inherited").values_list("user", flat=True)
    assert sorted(told) == [bob.pk, eve.pk, away.pk]


@pytest.mark.parametrize("shared", ["", "/Open", "/Open/Plan"])
def test_what_passes_to_someone_reaches_nobody_with_whom_they_share_an_earlier_one(alice, shared):
    eve, first, second = User.objects.create_user("eve"), host("one", alice), host("two", alice)
    write(alice, "one/Open/Plan")
    write(alice, "two/Open/Plan/Secret")
    deletion.delete_account(first, first)
    sharing.grant(alice, f"alice/{guests.FOLDER}{shared}", "eve", sharing.Share(role="viewer"))

    deletion.delete_account(second, second)

    assert (found(eve), len(found(alice))) == ({f"alice/{guests.FOLDER}/Open/Plan"}, 2)


def test_what_lay_under_a_document_that_passes_on_stays_closed(alice):
    leaver = host("leaver", alice, eve := User.objects.create_user("eve"))
    write(alice, "leaver/Open/Plan")
    write(eve, "leaver/Open/Plan/Taken from them")
    write(leaver, "leaver/Open/Plan/Taken from them")
    sharing.grant(leaver, "leaver/Open/Plan", "eve", sharing.Share(role="viewer", denied=True))

    deletion.delete_account(leaver, leaver)

    assert (found(alice), found(eve)) == ({f"alice/{guests.FOLDER}/Open/Plan"}, set())


def test_a_document_passes_on_from_the_deepest_folder(alice):
    leaver = host("leaver", alice)
    write(alice, "leaver/Open" + "/a" * (paths.MAX_PARTS - 2))

    deletion.delete_account(leaver, leaver)

    [path] = found(alice)
    assert access.find(access.node_at, alice, path).content == {"text": "quince alice"}


def test_an_admin_deletes_a_deactivated_account_after_a_question(api, stranger, space, admin):
    api.share(space, stranger)
    admin.act("deactivate", api.name)

    assert "Delete for good?" in admin.act("delete_accounts", api.name).text
    admin.act("delete_accounts", api.name, confirmed="yes")

    assert stranger.write(f"{space}/Mine now")
    assert "0 results" in admin.get("/admin/meshsite/user/", params={"q": api.name}).text
    assert admin.act("delete_accounts", admin.name, confirmed="yes").status_code == 400


def test_the_last_admin_stays(alice):
    root = User.objects.create_superuser("root")
    with pytest.raises(Conflict, match="last admin"):
        deletion.delete_account(root, root)
    for field in ("is_active", "is_staff", "is_superuser"):
        root.refresh_from_db()
        setattr(root, field, False)
        with pytest.raises(Conflict, match="last admin"):
            root.save()

    User.objects.create_superuser("second")
    deletion.delete_account(alice, User.objects.get(username="root"))
    assert not User.objects.filter(username="root").exists()


def test_a_space_whose_members_are_deactivated_stays_and_admins_are_told(alice):
    root, away = User.objects.create_superuser("root"), User.objects.create_user("away")
    space = operations.create(alice, "Team", operations.NodeFields(node_type="Space"))
    sharing.grant(alice, "Team", "away", sharing.Share(role="viewer"))
    User.objects.filter(pk=away.pk).update(is_active=False)

    deletion.delete_account(alice, alice)

    told = AuditEntry.objects.get(action="left_without_admin")
    assert (told.user, told.node_id) == (root, space.pk)
    assert MeshNode.objects.get(pk=space.pk).owner.username == "_site"


def test_an_interrupted_deletion_is_finished_and_leaves_no_row(alice, monkeypatch):
    def rows():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM nodes_search")
            counts = [model.objects.count() for model in (MeshNode, Version, Blob, User, Login)]
            return [*counts, *cursor.fetchone()]

    site_account()
    before, bob = rows(), User.objects.create_user("bob")
    for name in ("Kept", "Binned"):
        uploads.put(bob, f"bob/Files/{name}.txt", BytesIO(name.encode()))
    tree.delete(bob, "bob/Files/Binned.txt")
    operations.create(bob, "Solo", operations.NodeFields(node_type="Space"))
    threads.start_thread(bob, FirstMessage(text="Secret", namespace="Solo"))
    threads.update_composer(bob, "Solo/_Thread/bob/ThreadComposer", {"text": "A draft"})
    preferences.update(bob, {"instructions": "Be brief"})
    Login.objects.create(user=bob, harness="Copilot", sealed_key="sealed")
    exports.append(bob, exports.begin(bob, "chats.json", 9).pk, 0, BytesIO(b"["))
    with monkeypatch.context() as patched:
        patched.setattr(deletion, "_empty_bin", lambda user: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            deletion.delete_account(bob, bob)
    assert not Piece.objects.exists()  # Gigabytes of them must not wait for the last transaction.

    User.objects.filter(pk=bob.pk).update(deleted_at=timezone.now() - timedelta(hours=1))
    deletion.resume()

    assert rows() == before
