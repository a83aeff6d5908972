"""Against oidc-provider, an OpenID provider for Node."""

import html
import json
import re
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from bench.rig.processes import HOST, Process, free_port
from bench.rig.site import Site
from tests.meshsite.people import PASSWORD, Person, admin_of, link_in
from tests.plugin import OIDC

pytestmark = pytest.mark.needs("oidc")


class Office:
    """A site with its provider."""

    def __init__(self, site, people, process):
        self.site, self.people, self.process, self.admin = site, people, process, admin_of(site)

    def register(self, subject, **claims):
        self.people.write_text(json.dumps({subject: claims}))

    def sign_on(self, subject, start="/sso/login", person=None, **claims):
        self.register(subject, **claims)
        person = person or Person(self.site.url)
        page = person.get(start)
        for prompt in ("login", "consent"):
            action = re.search('action="(.*?)"', page.text)[1]
            page = person.post(action, data={"prompt": prompt, "login": subject})
        person.landed = page
        return person

    def invitation(self, **fields):
        page = Person(self.site.url).get(link_in(self.admin.invite(**fields)))
        return re.search('href="(/sso/.*?)"', page.text)[1]


@contextmanager
def running(mode, provider, folder, **env):
    port, people = free_port(), folder / "people.json"
    env |= {"MESH_OIDC_ISSUER": f"http://{HOST}:{port}", "MESH_OIDC_CLIENT_ID": "mesh"}
    site = Site(mode, provider.env | env | {"MESH_OIDC_CLIENT_SECRET": "only for tests"})
    script = Path(__file__).with_name("oidc_provider.mjs")
    command = ["node", script, OIDC, str(port), f"{site.url}/sso/callback", people]
    process = Process(command, folder / "provider.log")
    try:
        with site:
            process.wait_until(lambda: "ready" in process.output)
            yield Office(site, people, process)
            assert "Traceback" not in site.logs
    finally:
        process.stop()


@pytest.fixture(scope="module")
def office(mode, provider, tmp_path_factory):
    with running(mode, provider, tmp_path_factory.mktemp("sso")) as started:
        yield started


def test_an_invited_person_signs_on_in_a_browser_and_chats(office, open_tab):
    office.register("s1", preferred_username="Ada L/ovelace@corp.example")
    tab = open_tab(link_in(office.admin.invite()))

    tab.page.get_by_role("link", name="Continue with SSO").click()
    tab.page.locator("[name=login]").fill("s1")
    tab.page.locator("[name=password]").fill("any")
    tab.button("Sign-in").click()
    tab.button("Continue").click()

    tab.live().send("hi").shows("hi", "echo: hi")
    assert "/chat/Ada-L-ovelace/" in tab.page.url
    again = office.sign_on("s1", "/sso/login?next=/account/tokens", preferred_username="renamed")
    assert (again.landed.url.path, again.name) == ("/account/tokens", "Ada-L-ovelace")
    assert office.sign_on("s1", "/sso/login?next=//127.0.0.1:1").landed.url.path == "/"


def test_its_pages_are_accessible(office, open_tab):
    url = office.site.url
    Person(url).join(link_in(office.admin.invite()), "mary")
    tab = open_tab(link_in(office.admin.invite())).is_accessible()
    assert tab.page.goto(f"{url}/sso/callback?state=stale&code=x").status >= 400
    tab.is_accessible().page.goto(f"{url}/login?next=/account")
    tab.is_accessible().sign_in("mary", PASSWORD)
    expect(tab.page.get_by_role("link", name="Connect")).to_be_visible()
    tab.is_accessible().page.get_by_role("link", name="Connect").click()
    tab.page.get_by_label("password").fill(PASSWORD)
    tab.is_accessible().button("Connect single sign-on").click()
    expect(tab.page.get_by_role("link", name="Continue with SSO")).to_be_visible()
    tab.is_accessible()


def test_an_invitation_is_found_only_by_a_verified_address(office):
    office.admin.invite("grace@example.org")
    claims = {"email": "grace@example.org"}

    assert office.sign_on("s2", **claims, email_verified=False).landed.status_code == 403
    assert office.sign_on("s2", **claims, email_verified=True).name == "grace"


def test_no_name_or_address_takes_over_an_account_but_its_user_can_connect(office):
    (local := Person(office.site.url)).join(link_in(office.admin.invite("lin@example.org")), "lin")
    claims = {"preferred_username": "LIN", "email": "lin@example.org"}

    assert office.sign_on("s3", office.invitation(), **claims).name == "LIN-2"
    assert office.sign_on("s4", office.invitation(), preferred_username="_agent").name == "agent-2"
    assert office.sign_on("s5", **claims, email_verified=True).landed.status_code == 409

    def connect(subject):
        page = local.submit("/sso/connect", password=PASSWORD).text
        start = html.unescape(re.search('primary" href="(.*?)"', page)[1])
        for cookie in [name for name in local.cookies if name.startswith("_session")]:
            local.cookies.delete(cookie)  # Signs out at the provider.
        return office.sign_on(subject, start, local).landed

    assert connect("s3").status_code == 409
    assert "Single sign-on was connected" in connect("s5").text
    assert office.sign_on("s5").name == "lin"


def test_groups_follow_the_provider_and_those_given_here_stay(office):
    ids = {name: office.admin.add_group(name) for name in ("Sales", "Legal", "Local")}

    def groups(person):
        line = re.search('</strong><p class="hint">(.*?)</p>', person.get("/account").text)[1]
        return sorted(line.split(", "))

    first = office.sign_on(
        "s6",
        office.invitation(groups=ids["Local"]),
        preferred_username="sam",
        groups=["Sales", "X"],
    )
    assert groups(first) == ["Local", "Sales"]
    assert groups(office.sign_on("s6", groups=["Legal"])) == ["Legal", "Local"]

    office.admin.act("deactivate", "sam")
    assert office.sign_on("s6").landed.status_code == 403
    office.admin.act("delete_accounts", "sam", confirmed="yes")
    assert "Sign-up is closed" in office.sign_on("s6").landed.text


def test_a_callback_that_was_not_asked_for_signs_nobody_in(office):
    person = Person(office.site.url)
    assert person.get("/sso/callback?code=x&state=y").status_code == 401
    sent_to = person.get("/sso/login", follow_redirects=False).next_request.url
    assert person.get(f"/sso/callback?code=x&state={sent_to.params['state']}").status_code == 401
    assert person.name is None
    assert "socialaccount" not in office.admin.get("/admin/").text


def test_sign_up_by_sso_can_be_limited_to_a_group(mode, provider, tmp_path):
    env = {"MESH_SIGNUP": "sso", "MESH_OIDC_REQUIRED_GROUP": "Staff"}
    with running(mode, provider, tmp_path, **env) as office:
        assert office.sign_on("s1", groups=["Guests"]).landed.status_code == 403
        assert office.sign_on("s1", groups=["Staff"]).name == "user"
        assert Person(office.site.url).join("/join", "walk-in").status_code == 403

        office.process.stop()
        assert "did not succeed" in Person(office.site.url).get("/sso/login").text
