from playwright.sync_api import expect


def visit(open_tab, api, path):
    tab = open_tab(f"{api.url}/workspace/{path}", api)
    return tab, tab.page


def fill_and_press(tab, label, text, button):
    tab.page.get_by_role("textbox", name=label).fill(text)
    tab.button(button).click()


def test_a_space_a_folder_and_a_document_from_start_to_bin_and_back(api, open_tab):
    tab, page = visit(open_tab, api, api.name)
    space = f"Équipe {api.name}"

    tab.button("New space").click()
    fill_and_press(tab, "Name", api.name, "Create space")
    expect(page.get_by_role("alert")).to_contain_text("belongs to a user")
    fill_and_press(tab, "Name", space, "Create space")
    for name, button in (("Plans", "Create folder"), ("Q3? 100% #1", "Create document")):
        expect(page).to_have_title(f"{space if name == 'Plans' else 'Plans'} · MeshThreads")
        tab.button("New").click()
        fill_and_press(tab, "Name", name, button)
    fill_and_press(tab, "Text, in Markdown", "# Goals\n\nShip <b>it</b>.", "Save")
    expect(page.locator("#content")).to_have_text("Goals Ship <b>it</b>.")
    stored = api.get(f"/nodes/{space}/Plans/Q3%3F 100%25 %231").json()
    assert stored["content"]["text"] == "# Goals\n\nShip <b>it</b>."

    tab.button("Move or rename").click()
    fill_and_press(tab, "New path", f"{space}/Roadmap", "Move")
    expect(page).to_have_title("Roadmap · MeshThreads")
    tab.button("Delete").click()
    tab.button("Move to the bin").click()
    tab.button("Restore").click()
    expect(page.locator("#content h1")).to_have_text("Goals")
    page.locator("#header").get_by_role("link", name=space).click()
    expect(page.locator(".rows span")).to_have_text(["Plans", "Roadmap"])


def test_an_open_document_updates_live_until_access_ends(api, stranger, open_tab):
    path = api.write(f"{api.name}/Plan", "One")
    api.share(path, stranger)
    _, page = visit(open_tab, stranger, path)

    api.write(path, "Two")
    expect(page.locator("#content")).to_have_text("Two")
    expect(page.get_by_role("link", name="Edit")).to_have_count(0)
    api.delete(f"/nodes/{path}/-/access/{stranger.name}")

    expect(page.locator("#content")).to_contain_text("There is nothing at")


def test_two_edits_at_once_are_shown_and_neither_is_lost(api, open_tab):
    path = api.write(f"{api.name}/Plan", "Start")
    tab, page = visit(open_tab, api, f"{path}/-/edit")

    api.write(path, "Theirs")
    fill_and_press(tab, "Text, in Markdown", "Mine", "Save")

    expect(page.locator(".diff > *")).to_have_text(["-Theirs", "+Mine"])
    assert api.get(f"/nodes/{path}").json()["content"]["text"] == "Theirs"
    tab.button("Save").click()
    expect(page.locator("#content")).to_have_text("Mine")
    page.get_by_role("link", name="History").click()
    page.get_by_role("link", name="Version 2").click()
    tab.button("Restore this version").click()
    expect(page.locator("#content")).to_have_text("Theirs")


def test_a_save_that_fails_keeps_the_text_and_says_so(api, open_tab):
    tab, page = visit(open_tab, api, f"{api.write(f'{api.name}/Plan')}/-/edit")

    page.route("**/save", lambda route: route.abort())
    fill_and_press(tab, "Text, in Markdown", "Precious", "Save")

    expect(page.get_by_role("alert")).to_contain_text("could not be saved")
    expect(page.get_by_role("textbox", name="Text, in Markdown")).to_have_value("Precious")


def test_the_sharing_dialog_shows_who_and_why_and_changes_it(api, stranger, space, open_tab):
    api.share(space, "*")
    path = api.write(f"{space}/Plan")
    tab, page = visit(open_tab, api, path)
    rows = page.locator("#sharing li")

    tab.button("Share").click()
    expect(rows.last).to_have_text(f"Everyone who is signed in From {space} Viewer")
    tab.button("Make private").click()
    expect(rows.first).to_contain_text("is private")
    assert not stranger.can_read(path)
    fill_and_press(tab, "Who", "nobody", "Add")
    expect(page.get_by_role("alert")).to_contain_text("no user or group")
    fill_and_press(tab, "Who", stranger.name, "Add")
    expect(rows.last).to_have_text(f"{stranger.name} Set here Viewer")
    assert stranger.can_read(path)
    tab.button(f"Remove {stranger.name}").click()
    expect(rows).to_have_count(2)
    assert not stranger.can_read(path)


def test_a_shared_chat_is_live_and_read_only_and_goes_on_in_a_copy(
    api, stranger, space, open_tab, provider
):
    api.share(space, stranger)
    prompt, gate = provider.pauses()
    chat = api.start(prompt, namespace=space).streamed("First part.").submit("Queued")
    tab, page = visit(open_tab, stranger, space)

    page.get_by_role("link", name=prompt).click()
    tab.live().shows(prompt, "First part.")
    for owners in (tab.composer, tab.button("Stop"), tab.button("Edit"), tab.button("Mark done")):
        expect(owners).to_have_count(0)
    gate.set()
    said = [prompt, "First part. Second part.", "Queued", "echo: Queued"]
    tab.shows(*said).ended().button("Continue in a copy").click()

    tab.send("Mine").shows(*said, "Mine", "echo: Mine")
    assert chat.texts == said


def test_search_leads_to_a_document_and_to_a_chat(api, open_tab):
    api.write(f"{api.name}/Menu", "We serve crème brûlée.")
    api.ask("Who ordered the creme?")
    page = open_tab(f"{api.url}/search", api).page

    page.get_by_role("searchbox").fill("CREME")
    page.keyboard.press("Enter")

    expect(page.locator(".rows")).to_contain_text("We serve crème brûlée.")
    page.get_by_role("link", name="echo: Who ordered").click()
    expect(page).to_have_title("Who ordered the creme? · MeshThreads")
