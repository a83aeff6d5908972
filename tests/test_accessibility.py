"""Every page and dialog that people meet, judged by axe-core in both themes.

Those that need more than this site are judged in their own tests: single sign-on, a key's form,
an import under way, and the page for when the site is down.
"""

from playwright.sync_api import expect

from bench.rig.site import ROOT
from tests.meshsite.people import PASSWORD
from tests.providers.scripted import delta, stream, words
from tests.threads.tools.steps import DONE, calling, step

RICH = """## Plan

| Task | Days |
|---|--:|
| Build | 4 |

- [x] Agreed, see [the notes](Notes)

> The area is $\\pi r^2$.

```python
def total(days):  # All of them.
    return sum(days) + 1, "days"
```"""
GIVE_PASSWORD = """
from meshsite.accounts.pages.resets import Tokens
from django.utils.http import urlsafe_base64_encode as encode
user = User.objects.get(username={!r})
user.set_password({!r})
user.save()
print("/reset", encode(str(user.pk).encode()), Tokens().make_token(user), sep="/")
"""
EMPTY = "/ /search /search?q=walnut /bin /agents /import /account/usage /account/tokens"
FORMS = (
    "/settings /account /account/password /account/email /account/delete /keys /provider "
    "/harnesses /agents/new /skills/new /workspace/Agent/Assistant /api/v1/reference /no-such-page "
    "/workspace/No/Such"
)


def tour(site, api, tab, provider):
    """Leads `tab` through the site, and yields a name wherever there is something new to see."""
    page = tab.page

    def visit(*addresses):
        for address in addresses:
            page.goto(site.url + address)
            yield address

    def press(*names):
        for name in names:
            tab.button(name).last.dispatch_event("click")
            expect(page.locator("dialog[open] > *, :popover-open").first).to_be_visible()
            yield name
            page.keyboard.press("Escape")

    home, plan = f"/workspace/{api.name}", f"{api.name}/Plan"
    yield from visit(site.manage("setuplink").stdout.strip().partition(":8000")[2])
    site.manage("createtoken", api.name, "--admin")
    reset = site.manage("shell", "-v", "0", "-c", GIVE_PASSWORD.format(api.name, PASSWORD)).stdout
    yield from visit(reset.strip())
    expect(page.locator("[type=password]").first).to_be_visible()
    yield from visit("/join", "/reset", "/login")
    expect(tab.sign_in("nobody", PASSWORD).page.locator(".problem")).to_be_visible()
    yield "a wrong password"
    tab.sign_in(api.name, PASSWORD).live()
    yield from visit(*EMPTY.split(), home, *FORMS.split())

    page.goto(f"{site.url}/harnesses")
    tab.button("Install").first.click()
    page.get_by_role("link", name="Log in").first.click()
    expect(page.get_by_label("Your key")).to_be_visible()
    yield "a harness's login"

    api.write(plan, "Ship in May."), api.write(plan, RICH)
    api.delete(f"/nodes/{api.write(f'{api.name}/Old')}")
    page.goto(site.url + home)
    tab.choose("Upload", {"Photo.png": (ROOT / "static/icons/192.png").read_bytes()})
    expect(page.locator("#children")).to_contain_text("Photo.png")
    yield "a folder"
    yield from press("New", "New space")
    yield from visit("/bin", "/search?q=plan", f"{home}/Photo.png", f"{home}/Plan/-/edit")
    yield from visit(f"{home}/Plan/-/history", f"{home}/Plan")
    yield from press("Share", "Move or rename", "Delete")

    page.goto(site.url)
    calls = step(
        ("patch", {"path": plan, "content": {"text": f"{RICH}\n\nShip in June."}}),
        ("get", {"path": "No/Such"}),
        ("delegate_to_agent", {"agent": "Worker", "task": provider.script(DONE)}),
    )
    tab.live().send(provider.script(calls, stream(delta(reasoning_content="Hm."), *words(RICH))))
    expect(page.locator("#messages > .answer")).to_have_attribute("data-status", "completed")
    page.locator("#messages details").evaluate_all("all => all.forEach(it => it.open = true)")
    page.locator(".sub-thread").scroll_into_view_if_needed()
    expect(page.locator(".sub-thread")).to_contain_text("Done.")
    yield "tool calls and a sub-thread"
    yield from press("Rename chat", "Delete chat", "Export chat", "Edit")
    page.get_by_label("Try another model").last.dispatch_event("click")  # Hidden, with one model.
    expect(tab.button("Answer again")).to_be_visible()
    yield "another model"
    page.keyboard.press("Escape")
    page.locator("#threads [data-at]").hover()
    yield from press("Options", "Delete from here", "Notifications")
    yield from press("Find or do anything", "Keyboard shortcuts")
    tab.composer.fill("/")
    expect(page.get_by_role("option", name="/model").first).to_be_visible()
    yield "commands"
    tab.send(calling("delete", path=plan))
    expect(tab.button("Approve")).to_be_visible()
    tab.send("And then?")
    expect(page.locator("#queue")).to_contain_text("And then?")
    yield "an approval and a queued message"
    page.get_by_role("link", name=f"Show {plan}").click()
    expect(page.locator("#beside")).to_contain_text("Ship in June.")
    yield "a document beside its chat"
    failed = api.ask("Hello")
    failed.post("failures", message_id="m", text="Again", error="The provider is down.")
    yield from visit(failed.thread["url"], "/account/usage")
    yield from visit("/admin/threads/worker/", "/admin/threads/spending/")

    [reader] = site.accounts(1)
    api.share(failed.path, reader)
    page.context.add_cookies([{"name": "sessionid", "value": reader.session, "url": site.url}])
    yield from visit(failed.thread["url"])


def test_no_page_has_a_serious_violation_in_either_theme(own_site, open_tab, provider):
    site, api = own_site(MESH_SIGNUP="open")
    tab = open_tab(site.url, reduced_motion="reduce")

    places = tour(site, api, tab, provider)
    found = [f"{place}, {violation}" for place in places for violation in tab.violations()]

    assert not found, "\n".join(found)


def test_a_screen_reader_hears_that_an_answer_ended_and_none_of_its_tokens(api, tab, provider):
    heard, (prompt, gate) = tab.page.locator("#announcement"), provider.pauses()
    tab.send(prompt).shows(prompt, "First part.")
    expect(heard).to_be_empty()
    expect(tab.page.locator(":is([aria-live], [role=log], [role=status]) .answer")).to_have_count(0)

    gate.set()
    expect(heard).to_have_text("The answer is ready.")
    tab.send(calling("delete", path=api.write(f"{api.name}/Old")))
    expect(heard).to_have_text("A tool call needs your approval.")
    tab.button("Stop").click()
    expect(heard).to_have_text("The answer was stopped.")
    tab.page.reload()
    tab.live()
    expect(heard).to_be_empty()
