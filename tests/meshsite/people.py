"""People who use the site's forms, without the cost of a real browser."""

import html
import re

import httpx2

PASSWORD = "a long walk home"


class Person(httpx2.Client):
    def __init__(self, url, api=None, **headers):
        super().__init__(
            base_url=url, headers=headers, follow_redirects=True, timeout=60, verify=False
        )
        if api:
            self.cookies.set("sessionid", api.account.session, "127.0.0.1")

    def submit(self, address, **fields):
        shown = self.get(address)
        if "csrftoken" not in self.cookies:
            self.get("/login")
        token = {"csrfmiddlewaretoken": self.cookies["csrftoken"]}
        return self.post(shown.url, data=fields | token)

    def sign_in(self, name, password=PASSWORD, at="/login"):
        return self.submit(at, username=name, password=password)

    def join(self, link, name, **more):
        return self.submit(link, username=name, password1=PASSWORD, password2=PASSWORD, **more)

    def reset(self, link, password=PASSWORD):
        return self.submit(link, new_password1=password, new_password2=password)

    @property
    def name(self):
        """Whom it is signed in as, if anyone."""
        found = re.search("<strong>(.*?)</strong>", self.get("/account").text)
        return found and found[1]


class Admin(Person):
    def id_of(self, name, kind="meshsite/user"):
        listed = self.get(f"/admin/{kind}/", params={"q": name}).text
        return re.search(rf"/{kind}/(\d+)/change/[^>]*>{re.escape(name)}<", listed)[1]

    def act(self, action, name, **more):
        selection = {"action": action, "_selected_action": self.id_of(name)}
        return self.submit("/admin/meshsite/user/", **selection, **more)

    def change(self, name, **fields):
        return self.submit(f"/admin/meshsite/user/{self.id_of(name)}/change/", **fields)

    def add_group(self, name, **fields):
        self.submit("/admin/auth/group/add/", name=name, **fields)
        return self.id_of(name, "auth/group")

    def invite(self, addresses="", **fields):
        return self.submit("/admin/meshsite/invitation/add/", addresses=addresses, **fields)

    def give_password(self, name):
        """Returns that user, signed in."""
        person = Person(self.base_url)
        person.reset(link_in(self.act("reset_links", name)))
        return person

    def audit_log(self, **filters):
        page = self.get("/admin/meshsite/auditentry/", params=filters).raise_for_status().text
        return " ".join(re.sub("<.*?>", " ", page.partition("<tbody>")[2]).split())


def admin_of(site):
    [account] = site.accounts(1)
    site.manage("createtoken", account.name, "--admin")
    admin = Admin(site.url)
    admin.cookies.set("sessionid", account.session, "127.0.0.1")
    return admin


def link_in(page):
    return html.unescape(re.search('<input readonly value="(.*?)"', page.text)[1])
