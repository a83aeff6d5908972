import pytest
from django.contrib.auth.models import Group
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from nodes import access, audiences, operations, paths, sharing
from nodes.access import Role
from nodes.models import Grant, MeshNode, Subgroup
from nodes.operations import NodeFields
from nodes.sharing import Share
from nodes.sql import subtrees

# With names that sort between a folder and its children.
PATHS = ["S", "S/a", "S/a b", "S/a-/x", "S/a/b", "S/a/b/c", "S/a/b/c/d", "S/a0", "S/é/x"]


@pytest.fixture
def bob(alice, django_user_model):
    operations.create(alice, "S", NodeFields(node_type="Space"))
    for path in PATHS[1:]:
        operations.create(alice, path, NodeFields(node_type="Folder"))
    return django_user_model.objects.create_user("bob")


def test_b35_the_deepest_grant_or_deny_wins(api, stranger, space):
    deep = api.write(f"{space}/Closed/Open/Plan")

    api.share(space, stranger, "editor")
    api.share(f"{space}/Closed", stranger, denied=True)
    api.share(f"{space}/Closed/Open", stranger)

    assert [stranger.can_read(p) for p in (space, f"{space}/Closed", deep)] == [True, False, True]
    assert stranger.patch(f"/nodes/{deep}", json={"name": "Mine"}).status_code == 403


def test_b36_access_through_nested_groups_ends_when_a_member_leaves(alice, bob):
    staff, team = Group.objects.create(name="Staff"), Group.objects.create(name="Team")
    Subgroup.objects.create(group=staff, member=team)
    Subgroup.objects.create(group=team, member=staff)  # A loop does no harm.
    sharing.grant(alice, "S", "group:Staff", Share(role="editor"))

    bob.groups.add(team)
    assert access.role(bob, "S/a") is Role.EDITOR
    bob.groups.remove(team)
    assert access.role(bob, "S/a") is Role.NONE


@pytest.mark.parametrize("many", [0, subtrees.MANY])
def test_the_query_filter_the_audience_and_the_single_check_always_agree(
    bob, django_user_model, monkeypatch, many
):
    monkeypatch.setattr(subtrees, "MANY", many)
    outer, inner = Group.objects.create(name="Outer"), Group.objects.create(name="Inner")
    Subgroup.objects.create(group=outer, member=inner)
    bob.groups.add(inner)
    nobody = django_user_model.objects.create_user("nobody")
    grants = st.tuples(
        st.sampled_from(PATHS),
        st.sampled_from(["user", "group", "everyone", "private"]),
        st.sampled_from([1, 2, 3]),
        st.booleans(),
    )

    @settings(max_examples=40)
    @given(st.lists(grants, max_size=8))
    def check(chosen):
        with transaction.atomic():
            for path, kind, role, denied in chosen:
                rule = {} if kind == "private" else {"role": role, "denied": denied}
                rule |= {"user": {"user": bob}, "group": {"group": outer}}.get(kind, {})
                Grant.objects.create(node=access.node_at(path)[0], kind=kind, **rule)
            filtered = set(MeshNode.objects.filter(access.readable(bob)))
            assert filtered == {n for n in MeshNode.objects.all() if access.may_read(bob, n)}
            for top in ("S", "S/a", "S/a/b", "bob"):
                inside = MeshNode.objects.filter(access.readable(bob, under=top))
                assert {*inside} == {n for n in filtered if paths.is_within(n.path, top)}
            asked = [(user, path) for user in (bob, nobody) for path in PATHS]
            assert access.roles(asked) == [access.role(*each) for each in asked]
            for path, audience in audiences.of([*PATHS, "bob/Own", "_Bin/1"]).items():
                for user in (bob, nobody):
                    assert audience.holds(user.pk) == bool(access.role(user, path))
            transaction.set_rollback(True)

    check()


def test_grants_on_two_thousand_paths_still_make_one_filter(alice, bob):
    folders = [MeshNode(path=f"S/{n}", node_type="Folder", owner=alice) for n in range(2000)]
    made = MeshNode.objects.bulk_create(folders)
    Grant.objects.bulk_create(Grant(node=node, kind="user", user=bob, role=1) for node in made)

    assert MeshNode.objects.filter(access.readable(bob), owner=alice).count() == 2000


def test_a_private_subtree_is_closed_even_to_the_spaces_other_admins(api, stranger, space):
    api.share(space, stranger, "admin")
    plan = stranger.write(f"{space}/Plans/Mine/Plan")

    stranger.put(f"/nodes/{space}/Plans/Mine/-/private")

    assert (stranger.can_read(plan), api.can_read(plan)) == (True, False)
    assert api.delete(f"/nodes/{space}/Plans").status_code == 403
    away = api.post(f"/nodes/{space}/Plans/-/move", json={"to": f"{api.name}/Plans"})
    assert away.status_code == 403
    stranger.delete(f"/nodes/{space}/Plans/Mine/-/private")
    assert api.can_read(plan)


def test_an_editor_can_take_away_only_what_they_made(api, stranger, space):
    api.share(space, stranger, "editor")
    theirs, own = api.write(f"{space}/Theirs"), stranger.write(f"{space}/Own")

    assert [stranger.delete(f"/nodes/{path}").status_code for path in (theirs, own)] == [403, 204]
    grant = stranger.put(f"/nodes/{space}/-/access/{stranger.name}", json={"role": "admin"})
    assert grant.status_code == 403


def test_an_editor_cannot_restore_to_their_home_what_an_admin_deleted(api, stranger, space):
    api.share(space, stranger, "editor")
    stranger.write(f"{space}/Folder/Own")
    api.put(f"/nodes/{api.write(f'{space}/Folder/Secret')}/-/private")
    api.delete(f"/nodes/{space}/Folder")
    [entry] = api.get("/bin").json()["results"]

    taken = stranger.post(f"/bin/{entry['id']}/restore", json={"to": f"{stranger.name}/Loot"})

    assert (taken.status_code, stranger.delete(f"/bin/{entry['id']}").status_code) == (404, 404)


def test_the_list_of_grants_says_who_and_why(api, stranger, space):
    plan = api.write(f"{space}/Plan")
    api.share(space, "*")
    api.share(plan, stranger, "editor")

    grants = stranger.get(f"/nodes/{plan}/-/access").json()["results"]

    assert [(g["subject"], g["role"], g["path"]) for g in grants] == [
        (api.name, "admin", space),
        ("*", "viewer", space),
        (stranger.name, "editor", plan),
    ]


def test_a_bad_grant_is_refused_by_name(api, stranger, space):
    address = f"/nodes/{space}/-/access"

    assert "no user or group" in api.put(f"{address}/nobody", json={"role": "viewer"}).text
    assert api.put(f"{address}/{stranger.name}", json={"role": "king"}).status_code == 400
    assert "no grant" in api.delete(f"{address}/{stranger.name}").text
    assert "your own admin role" in api.delete(f"{address}/{api.name}").text
    assert api.can_read(space)


def test_sharing_a_home_or_a_document_shares_no_private_chat(api, stranger):
    plan = api.write(f"{api.name}/Plan")
    earlier = [api.ask("About nothing"), api.ask("About the plan", namespace=plan)]

    api.share(api.name, stranger, "admin")
    later = api.ask("Now in the open", namespace=plan)

    assert [stranger.can_read(chat.path) for chat in (*earlier, later)] == [False, False, True]
    assert "can read this chat" in api.page(f"/?about={plan}").text
    assert "can read this chat" not in api.page("/").text
    assert stranger.start("Hello", namespace=api.name).path.startswith(stranger.name)


def test_own_threads_leave_every_list_with_the_access_to_their_place(api, stranger, space):
    api.share(space, stranger, "editor")
    kept, lost = stranger.ask("At home"), stranger.ask("In the space", namespace=space)

    api.delete(f"/nodes/{space}/-/access/{stranger.name}").raise_for_status()

    for query in ("limit=1", "q=sort:name"):
        assert [t["path"] for t in stranger.get(f"/threads?{query}").json()["results"]] == [
            kept.path
        ]
    sidebar = stranger.page("/chats").text
    assert (kept.path in sidebar, lost.path in sidebar) == (True, False)


def test_an_owner_who_may_now_only_read_can_still_stop_and_delete(api, stranger, space, provider):
    api.share(space, stranger, "editor")
    chat = stranger.start(provider.pauses()[0], namespace=space).streamed("First part.")

    api.share(space, stranger, "viewer")

    replies = [chat.post("messages", text="More"), chat.post("stop"), chat.request("DELETE")]
    assert [reply.status_code for reply in replies] == [403, 202, 204]
