from urllib.parse import unquote

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from bench.rig.processes import until
from tests.clients import Chat


class Tab:
    """A person's view of the chat page."""

    def __init__(self, page):
        self.page = page
        self.composer = page.locator("#composer textarea")  # A textbox, or a combobox.
        self.texts = page.locator("[data-message-text]")
        self.questions = page.locator("article.question")
        self.answer = page.locator("article.answer").last
        self.answer_text = self.answer.locator("[data-message-text]")
        self.refusal = page.locator("#refusal")

    def live(self):
        self.page.wait_for_selector("#chat[data-live]")
        return self

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def row(self, name):
        """A chat in the sidebar."""
        named = self.page.get_by_text(name, exact=True)
        return self.page.locator("#sidebar [data-at]").filter(has=named)

    def menu(self, name, item):
        """From the menu of a chat in the sidebar."""
        self.row(name).hover()
        self.button("Options", self.row(name)).click()
        self.page.get_by_role("menuitem", name=item, exact=True).click()
        return self

    def hide(self, hidden=True):
        """As if another tab came to the front, which never happens without a screen."""
        script = """(value) => {
            Object.defineProperty(document, "hidden", { value, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }"""
        self.page.evaluate(script, hidden)
        return self

    def violations(self):
        """The serious ones that axe-core finds, in either theme."""
        colours = {"runOnly": ["color-contrast", "link-in-text-block"]}  # A theme changes no more.
        for theme, rules in (("dark", colours), ("light", {})):
            self.page.emulate_media(color_scheme=theme)
            results = Axe().run(self.page, options={"resultTypes": ["violations"], **rules})
            for found in results.response["violations"]:
                if found["impact"] in ("serious", "critical"):
                    yield f"{theme}: {found['id']} in {found['nodes'][0]['html']}"

    def is_accessible(self):
        assert not (found := [*self.violations()]), found
        return self

    def sign_in(self, name, password):
        self.page.get_by_label("Username").fill(name)
        self.page.get_by_label("Password").fill(password)
        self.button("Sign in").click()
        return self

    def send(self, text):
        self.composer.fill(text)
        self.page.wait_for_load_state()  # After a click that led here, its scripts may be loading.
        self.composer.press("Enter")
        return self

    def choose(self, button, files):
        """Press `button`, and pick `files`, which are bytes by name."""
        self.page.wait_for_load_state()
        with self.page.expect_file_chooser() as chooser:
            self.button(button).click()
        chooser.value.set_files(
            [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
        )

    def hand_over(self, event, files):
        """Drop or paste `files`."""
        dispatch = """([type, files]) => {
            const data = new DataTransfer();
            for (const [name, bytes] of files) {
                data.items.add(new File([Uint8Array.from(bytes)], name));
            }
            const Kind = type === "drop" ? DragEvent : ClipboardEvent;
            const fields = { bubbles: true, dataTransfer: data, clipboardData: data };
            document.activeElement.dispatchEvent(new Kind(type, fields));
        }"""
        self.page.evaluate(dispatch, [event, [[name, [*data]] for name, data in files.items()]])

    def shows(self, *texts):
        expect(self.texts).to_have_text(list(texts))
        return self

    def ended(self, status="completed"):
        expect(self.answer).to_have_attribute("data-status", status)
        return self

    def chat(self, api):
        self.page.wait_for_url("**/chat/**")
        return Chat(api, unquote(self.page.url.partition("/chat/")[2]))

    def holds(self, element, html):
        """Waits until `element` holds exactly what the page makes of the server's `html`."""
        place = """(innerHTML) => {
            const fields = { innerHTML, className: "markdown", hidden: true };
            const wanted = document.body.appendChild(document.createElement("div"));
            Object.assign(wanted, fields);
            htmx.trigger(document, "htmx:finally:swap");
            return wanted;
        }"""
        wanted = self.page.evaluate_handle(place, html)
        same = "(element, wanted) => element.innerHTML === wanted.innerHTML"
        until(lambda: element.evaluate(same, wanted))
        wanted.evaluate("wanted => wanted.remove()")
        return True
