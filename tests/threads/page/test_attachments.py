from playwright.sync_api import expect

from bench.rig.processes import until
from tests import samples


def chips(tab):
    return tab.page.locator("#uploads [data-path] a")


def attached(chat):
    return [
        (message["text"], [path.rpartition("/")[2] for path in message["attachments"]])
        for message in chat.messages
        if message["role"] == "user"
    ]


def test_attachments_outlast_a_reload_reach_another_device_and_go_without_text(api, tab, open_tab):
    tab.choose("Attach files", {"a.pdf": samples.pdf("Walnut")})
    tab.hand_over("paste", {"image.png": samples.image()})
    tab.hand_over("drop", {"b.csv": "crème,3€".encode("cp1252")})
    expect(tab.page.locator("#uploads")).to_contain_text("encoding of this file is uncertain")
    other = open_tab(api.url, api).live()
    expect(chips(other)).to_have_text(["a.pdf", "image.png", "b.csv"])

    other.button("Remove b.csv").click()
    expect(chips(tab)).to_have_text(["a.pdf", "image.png"])
    tab.page.reload()
    tab.live().button("Send").click()

    assert attached(tab.ended().chat(api)) == [("", ["a.pdf", "image.png"])]
    expect(chips(tab)).to_have_count(0)
    expect(chips(other)).to_have_count(0)
    expect(tab.questions.locator("img")).to_have_js_property("naturalWidth", 40)
    tab.questions.get_by_role("link", name="a.pdf").click()
    expect(tab.page.locator("#content")).to_contain_text("Walnut")


def test_sending_waits_for_uploads_and_stops_at_one_that_fails(api, tab, provider):
    held, prompt = [], provider.says("Read.")
    tab.page.route("**/attachments", lambda route: held.append(route))

    def send_while_uploading(files):
        tab.choose("Attach files", files)
        tab.send(prompt).composer.press("Enter")
        expect(tab.page.get_by_role("progressbar")).to_be_visible()
        until(lambda: tab.questions.count() == 0 and held)
        held.pop().continue_()

    send_while_uploading({"bad.pdf": b"%PDF-"})
    expect(tab.page.locator("#uploads").get_by_role("alert")).to_contain_text("corrupt")
    expect(tab.composer).to_have_value(prompt)
    send_while_uploading({"a.txt": b"The code word is maple."})

    assert attached(tab.ended().chat(api)) == [(prompt, ["a.txt"])]
    assert "The code word is maple." in str(provider.history(prompt))


def test_messages_that_wait_for_the_connection_keep_their_own_attachments(api, open_tab):
    chat, connected = api.ask("one"), []
    tab = open_tab(f"{api.url}/bin", api)
    tab.page.route_web_socket(
        "**/ws/chat",
        lambda socket: socket.connect_to_server() if connected else socket.close(code=1012),
    )
    tab.page.goto(api.url + chat.thread["url"].removeprefix(api.url))
    for text, name in (("", "a.txt"), ("two", "b.txt"), (None, "c.txt")):
        tab.choose("Attach files", {name: b"x"})
        expect(chips(tab)).to_have_text([name])
        if text is not None:
            tab.send(text)
    tab.composer.fill("still typing")

    connected.append(True)

    expect(tab.questions).to_have_count(3)
    assert attached(chat.settled()) == [("one", []), ("", ["a.txt"]), ("two", ["b.txt"])]
    until(lambda: tab.questions.count() and chat.get("composer")["attachments"])
    tab.page.reload()
    expect(chips(tab)).to_have_text(["c.txt"])
    expect(tab.composer).to_have_value("still typing")


def test_a_refused_message_gets_its_attachments_back(api, tab):
    tab.choose("Attach files", {"a.txt": b"x"})
    expect(chips(tab)).to_have_text(["a.txt"])
    api.delete(f"/nodes/{api.name}/Uploads/a.txt").raise_for_status()

    tab.send("Look")

    expect(tab.refusal).to_contain_text("There is nothing at")
    expect(chips(tab)).to_have_text(["a.txt"])
    expect(tab.composer).to_have_value("Look")
