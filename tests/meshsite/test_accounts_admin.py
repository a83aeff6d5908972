import html
import re

import pytest
from django.contrib.admin import site as admin_site
from django.contrib.auth.models import Group, Permission
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from meshsite.accounts import changes, joining, tokens
from meshsite.models import AuditEntry, Invitation, User
from nodes.models import Subgroup
from tests.meshsite.people import PASSWORD, Person, link_in
from tests.threads.engine.inside import start
from threads.usage.models import Budget

USERS, GROUPS = "/admin/meshsite/user/", "/admin/auth/group/"


def signed_in(user):
    (browser := Client()).force_login(user)
    return browser


def test_what_an_admin_changes_is_shown_to_its_user(api, admin):
    group, user = admin.add_group(f"Crew {api.name}"), admin.id_of(api.name)
    admin.change(api.name, is_active="on", email="set@example.org", groups=group)
    passwords = {"password1": PASSWORD, "password2": PASSWORD, "usable_password": "true"}
    admin.submit(f"{USERS}{user}/password/", **passwords)
    listed = admin.get("/admin/meshsite/apitoken/", params={"q": api.name}).text
    token = re.search(r"apitoken/(\d+)/change", listed)[1]
    admin.submit(f"/admin/meshsite/apitoken/{token}/delete/", post="yes")

    person = Person(api.url)
    assert "Your account has changed" in person.sign_in(api.name).text
    page = person.get("/account").text
    for said in ("address was changed", "added to a group", "password was changed", "was revoked"):
        assert said in page
    assert page.count(f"By {admin.name}") == 4
    assert f"user #{user} Changed Email address and Groups" in admin.audit_log(q=admin.name)


def test_nested_groups_give_access_and_leaving_one_ends_streams(api, stranger, admin):
    inner = admin.add_group(f"Inner {api.name}", members=admin.id_of(stranger.name))
    admin.add_group(f"Outer {api.name}", subgroups=inner)
    api.share(path := api.write(f"{api.name}/Plan"), f"group:Outer {api.name}")

    with stranger.events(f"/nodes/{path}/-/events") as events:
        next(events)
        admin.submit(f"{GROUPS}{inner}/change/", name=f"Inner {api.name}")
        assert list(events) == []
    assert "removed from a group" in stranger.page("/account").text


def test_the_log_has_access_changes_by_id_and_cannot_be_changed(api, stranger, space, admin):
    api.share(path := api.write(f"{space}/Merger"), stranger)
    api.delete(f"/nodes/{path}/-/access/{stranger.name}").raise_for_status()
    api.put(f"/nodes/{path}/-/private").raise_for_status()

    log = admin.audit_log(q=api.name)
    assert all(action in log for action in ("role_granted", "role_revoked", "made_private"))
    assert stranger.name in log and "Merger" not in log and "Team" not in log
    for page in ("add", "1/change", "1/delete"):
        assert admin.submit(f"/admin/meshsite/auditentry/{page}/", post="yes").status_code == 403


def test_staff_cannot_raise_their_own_rights(alice):
    root, clerk = (
        User.objects.create_superuser("root"),
        User.objects.create_user("clerk", is_staff=True),
    )
    managing = Permission.objects.filter(content_type__model__in=["user", "group", "invitation"])
    clerk.user_permissions.set(managing)
    plain, mighty = (Group.objects.create(name=name) for name in ("plain", "mighty"))
    mighty.permissions.set(Permission.objects.all())
    (holder := User.objects.create_user("holder")).groups.add(mighty)
    post = signed_in(clerk).post
    everything = {"is_active": "on", "is_staff": "on", "is_superuser": "on"}

    for user in (clerk, root, holder):
        assert post(f"{USERS}{user.pk}/change/", everything).status_code == 403
        assert post(f"{USERS}{user.pk}/password/").status_code == 403
        for action in ("reset_links", "deactivate", "delete_accounts"):
            refused = post(USERS, {"action": action, "_selected_action": user.pk})
            assert refused.status_code == 403
    assert post(f"{GROUPS}{mighty.pk}/change/", {"members": alice.pk}).status_code == 403
    assert post(f"{GROUPS}{plain.pk}/delete/", {"post": "yes"}).status_code == 403
    post(f"{USERS}{alice.pk}/change/", everything | {"groups": mighty.pk})
    post(f"{USERS}{alice.pk}/change/", everything | {"user_permissions": managing[0].pk})
    post(f"{GROUPS}{plain.pk}/change/", {"members": clerk.pk})
    more = {"name": "x", "permissions": managing[0].pk, "subgroups": mighty.pk}
    post(f"{GROUPS}{plain.pk}/change/", {"members": alice.pk, **more})
    post("/admin/meshsite/invitation/add/", {"groups": mighty.pk})

    alice.refresh_from_db()
    assert (alice.is_staff, alice.is_superuser, alice.get_all_permissions()) == (
        False,
        False,
        set(),
    )
    assert [group.name for group in alice.groups.all()] == ["plain"]
    assert not (clerk.groups.exists() or Invitation.objects.exists() or Subgroup.objects.exists())
    assert signed_in(clerk).get(f"{GROUPS}{mighty.pk}/change/").status_code == 200


def test_deleting_in_bulk_is_logged(alice):
    groups = [Group.objects.create(name=name).pk for name in "ab"]
    fields = {"action": "delete_selected", "_selected_action": groups, "post": "yes"}

    signed_in(User.objects.create_superuser("root")).post(GROUPS, fields)

    logged = AuditEntry.objects.filter(action="admin_deleted").values_list("detail", flat=True)
    assert sorted(logged) == sorted(f"group #{pk}" for pk in groups)


def test_lists_keep_a_fixed_query_count(alice):
    browser = signed_in(root := User.objects.create_superuser("root"))
    lists = [f"/admin/meshsite/{kind}/" for kind in ("apitoken", "invitation", "auditentry")]

    def counts(names):
        for name in names:
            user, group = User.objects.create_user(name), Group.objects.create(name=name)
            for member in (user, root):
                changes.set_membership(user, member, group, True)
                tokens.issue(member)
            joining.invite(user, "", [group])
        for page in [USERS, GROUPS, *lists, "/account", "/account/tokens"]:
            with CaptureQueriesContext(connection) as queries:
                assert browser.get(page).status_code == 200
            yield len(queries)

    assert list(counts("ab")) == list(counts("cdefgh"))


def test_every_list_works_with_its_own_links_and_actions_and_quotes_nobody(alice):
    browser = signed_in(root := User.objects.create_superuser("root"))
    start(alice, "Confidential")
    tokens.issue(alice, "Confidential")
    joining.invite(root, "", [group := Group.objects.create(name="Crew")])
    Budget.objects.create(group=group, tokens=1)

    for model in admin_site._registry:
        address = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        page = browser.get(address, follow=True).text
        links = set(re.findall(rf'href="(?:{address}(?=\w)|(?=\?))(.*?)"', page))
        shown = [browser.get(address + html.unescape(link), follow=True) for link in links]
        rows = set(re.findall(r'name="_selected_action" value="(\d+)"', page))
        chosen = [*rows - {str(root.pk)}] if model is User else [*rows]
        for action in re.findall(r'<option value="([a-z_]+)"', page) if chosen else []:
            order = {"action": action, "_selected_action": chosen}
            shown.append(browser.post(address, order, follow=True))
        for each in shown:
            assert each.status_code == 200, each.request
            assert "confidential" not in (page + each.text).lower()
            assert "admin/css/base.css" not in each.text or "/static/css/admin.css" in each.text
        assert browser.get(f"{address}{10**30}/change/", follow=True).status_code < 500

    assert browser.get("/admin/meshsite/apitoken/?name__startswith=Conf").status_code == 400
    order = {"thread": 10**30, "action": "stop"}
    assert browser.post("/admin/threads/worker/", order).status_code == 400


@pytest.mark.parametrize(
    "steps", [[("is_staff", True)], [("is_active", False), ("is_active", True)]]
)
def test_a_reset_link_outlives_no_promotion_or_deactivation(alice, settings, steps):
    order = {"action": "reset_links", "_selected_action": alice.pk}
    link = link_in(signed_in(User.objects.create_superuser("root")).post(USERS, order))
    assert Client().get(link).status_code == 302

    for field, value in steps:
        setattr(alice, field, value)
        alice.save()

    assert Client().get(link).status_code == 404


def test_a_demoted_admin_keeps_no_invitation(alice):
    for name in ("root", "former"):
        joining.invite(former := User.objects.create_superuser(name), "", [])

    former.is_superuser = False
    former.save()

    assert Invitation.objects.get().invited_by.username == "root"
