"""The composer under a person's hands."""

from playwright.sync_api import expect

from bench.rig.processes import until
from tests.clients import Chat


def test_it_grows_with_new_lines_up_to_a_limit_and_shrinks_on_sending(tab):
    def height():
        return tab.composer.bounding_box()["height"]

    one_line = height()
    for key in ("a", "Shift+Enter", "b"):
        tab.composer.press(key)
    expect(tab.composer).to_have_value("a\nb")
    assert height() > one_line
    tab.composer.fill("line\n" * 200)
    assert height() < tab.page.viewport_size["height"] / 2

    tab.composer.press("Enter")

    tab.ended()
    assert height() == one_line


def test_on_a_phone_enter_starts_a_line_and_the_button_sends(api, open_tab):
    phone = {"is_mobile": True, "has_touch": True, "viewport": {"width": 390, "height": 800}}
    tab = open_tab(api.url, api, **phone).live()

    tab.composer.press_sequentially("a\nb")
    expect(tab.composer).to_have_value("a\nb")
    tab.button("Send").tap()

    tab.shows("a b", "echo: a b")


def test_enter_during_the_browsers_own_composition_sends_nothing(tab):
    devtools, typed = tab.page.context.new_cdp_session(tab.page), "とうきょう"
    tab.composer.focus()
    composition = {"text": typed, "selectionStart": len(typed), "selectionEnd": len(typed)}
    devtools.send("Input.imeSetComposition", composition)

    devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    devtools.send("Input.insertText", {"text": "東京"})

    expect(tab.composer).to_have_value("東京")
    tab.composer.press("Enter")
    tab.shows("東京", "echo: 東京")


def test_another_devices_draft_never_overwrites_what_is_being_typed(api, tab):
    draft, words = Chat(api, f"{api.name}/_Thread/ThreadComposer"), ["one ", "two ", "three"]

    for word in words:
        tab.composer.press_sequentially(word[0])
        draft.request("PATCH", "composer", text=f"Not {word}")
        tab.composer.press_sequentially(word[1:], delay=30)

    until(lambda: draft.get("composer")["text"] == "".join(words))
    expect(tab.composer).to_have_value("".join(words))
