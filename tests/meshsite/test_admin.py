from playwright.sync_api import expect


def test_staff_see_thread_states_and_can_stop_but_never_read(
    site, api, stranger, open_tab, provider
):
    prompt, _ = provider.pauses("Confidential reply")
    chat = stranger.start(f"confidential {prompt}").streamed("Confidential reply")
    site.manage("createtoken", api.name, "--admin")
    page = open_tab(f"{api.url}/admin/threads/thread/?status__exact=executing", api).page
    row = page.get_by_role("row").filter(has_text=stranger.name)
    seen = page.content()

    row.get_by_role("checkbox").check()
    page.locator("select[name=action]").select_option("stop")
    details = row.get_by_role("link").get_attribute("href")
    page.locator("button[name=index]").click()

    assert chat.settled().thread["status"] == "cancelled"
    seen += page.goto(api.url + details).text()
    assert "confidential" not in seen.lower()
    assert page.goto(f"{api.url}/admin/threads/thread/?summary__contains=Conf").status == 400
    assert page.goto(api.url + chat.thread["url"]).status == 404


def test_an_admin_adds_a_user_who_can_then_chat(site, api, open_tab):
    site.manage("createtoken", api.name, "--admin")
    page, name = open_tab(f"{api.url}/admin/meshsite/user/add/", api).page, f"{api.name}.grace"

    page.locator("[name=username]").fill(name)
    for field in ("password1", "password2"):
        page.locator(f"[name={field}]").fill("a long walk home")
    page.locator("[name=_save]").click()
    expect(page.get_by_text("was added successfully")).to_be_visible()

    open_tab(api.url).sign_in(name, "a long walk home").send("hi").shows("hi", "echo: hi")
