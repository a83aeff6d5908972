import email.policy
import re

import pytest
from aiosmtpd.controller import Controller
from django.urls import reverse

from bench.rig.processes import HOST, free_port, until
from tests.meshsite.people import PASSWORD, Person, admin_of, link_in


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        if envelope.rcpt_tos == ["full@example.org"]:
            return "552 Mailbox full"
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def take(self, subject):
        [letter, *_] = until(lambda: [each for each in self if subject in each["Subject"]])
        self.remove(letter)
        return letter["To"], letter.get_content()


@pytest.fixture
def mailbox():
    server = Controller(box := Mailbox(), HOST, free_port(), server_hostname="localhost")
    server.start()
    box.url = f"smtp://{HOST}:{server.port}"
    yield box
    server.stop()


def test_an_invitation_works_once_and_brings_its_groups(site, api, admin):
    group, name = admin.add_group(f"Crew {api.name}"), f"{api.name}.new"
    api.share(path := api.write(f"{api.name}/Plan", "For the crew"), f"group:Crew {api.name}")
    link, guest = link_in(admin.invite("new@example.org", groups=group)), Person(site.urls[-1])

    assert "belongs to a user" in guest.join(link, "Agent").text
    guest.join(link, name, email="other@example.org")

    assert guest.name == name
    assert "new@example.org" in guest.get("/account").text
    assert "For the crew" in guest.get(reverse("node", args=[path])).text
    assert Person(site.url).join(link, f"{name}2").status_code == 404


def test_sign_up_is_closed_and_links_expire(site, admin):
    link = link_in(admin.invite())
    site.manage("shell", "-c", "Invitation.objects.update(expires_at='2020-01-01T00:00Z')")

    assert Person(site.url).join(link, "late").status_code == 404
    assert Person(site.url).join("/join", "uninvited").status_code == 403
    assert "not an e-mail address" in admin.invite("nobody").text
    assert "sends no mail" in Person(site.url).get("/reset").text


def test_a_copied_reset_link_works_once_and_is_shown_to_its_user(api, admin):
    link, person = link_in(admin.act("reset_links", api.name)), Person(api.url)

    assert "too common" in person.reset(link, "password").text
    assert "Your account has changed" in person.reset(link).text

    assert Person(api.url).reset(link, "another long one").status_code == 404
    assert Person(api.url, api).name is None
    assert re.search(
        rf"sets your password was made.*?New.*?By {admin.name}", person.get("/account").text, re.S
    )
    assert "Your account has changed" not in person.get("/").text


def test_with_mail_links_and_notices_come_by_mail(own_site, mailbox):
    public = "http://mesh.example.org"
    site, _ = own_site(EMAIL_URL=mailbox.url, MESH_PUBLIC_URL=public, MESH_SIGNUP="open")
    admin, ada = admin_of(site), Person(site.url)

    def path_in(subject):
        to, text = mailbox.take(subject)
        assert to == "ada@example.org"
        return re.search(rf"{public}(/\S+)", text)[1]

    page = admin.invite("ada@example.org\nfull@example.org").text
    assert (page.count("Sent by mail"), page.count(f"{public}/join/")) == (1, 1)
    ada.join(path_in("invited"), "ada")

    unknown = Person(site.url).submit("/reset", email="nobody@example.org")
    assert Person(site.url).submit("/reset", email="ADA@example.org").text == unknown.text
    ada.reset(path_in("new password"), "a second long walk")
    assert "password was changed" in mailbox.take("has changed")[1]
    asked = [ada.submit("/reset", email="nobody@example.org").status_code for _ in range(3)]
    assert asked == [200, 200, 429]

    ada.submit("/account/email", email="new@example.org", password="a second long walk")
    to, text = mailbox.take("has changed")
    assert (to, "address was changed" in text) == ("ada@example.org", True)

    (walk_in := Person(site.url)).join("/join", "grace")
    assert walk_in.name == "grace"


def test_changing_a_password_needs_the_old_one_and_ends_other_logins(api, admin):
    here, there = admin.give_password(api.name), Person(api.url)
    there.sign_in(api.name)
    new = dict.fromkeys(["password1", "password2"], "a second long walk")

    assert "not your current" in here.submit("/account/password", password="wrong", **new).text
    assert there.name == api.name
    assert "is changed" in here.submit("/account/password", password=PASSWORD, **new).text

    assert (here.name, there.name) == (api.name, None)
