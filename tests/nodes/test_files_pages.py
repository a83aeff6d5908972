from pathlib import Path

from playwright.sync_api import expect

from tests import samples


def test_dropped_files_are_listed_and_a_refused_one_says_why(api, space, open_tab):
    api.put(f"/nodes/{space}/a.txt/-/file", content=b"old").raise_for_status()
    tab = open_tab(f"{api.url}/workspace/{space}", api)

    tab.hand_over("drop", {"a.txt": b"new", "bad.pdf": b"%PDF-", "Q3? #1.png": samples.image()})

    listed = tab.page.locator("#children span")
    expect(listed).to_have_text(["Q3? #1.png", "a (2).txt", "a.txt"])
    notes = tab.page.locator("#uploads small")
    expect(notes).to_contain_text(["has another name", "“bad.pdf” is corrupt"])
    assert api.get(f"/nodes/{space}/a.txt/-/file").content == b"old"
    listed.first.click()
    expect(tab.page.get_by_alt_text("Preview")).to_have_js_property("naturalWidth", 40)


def test_a_files_page_corrects_its_encoding_downloads_it_and_takes_a_new_version(api, open_tab):
    address, data = f"/nodes/{api.name}/a.csv/-/file", "도시,인구".encode("cp949")
    api.put(address, content=data).raise_for_status()
    tab = open_tab(f"{api.url}/workspace/{api.name}/a.csv", api)
    page, content = tab.page, tab.page.locator("#content")

    expect(content).to_contain_text("encoding of this file is uncertain")
    page.get_by_label("Encoding").select_option("EUC-KR")
    with page.expect_event("load"):
        tab.button("Read it in this encoding").click()
    expect(content.locator("pre")).to_have_text("도시,인구")
    expect(content).not_to_contain_text("uncertain")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert Path(download.value.path()).read_bytes() == data

    api.put(address, content=b"theirs").raise_for_status()
    tab.choose("New version", {"other.csv": b"mine"})
    expect(page.get_by_role("alert")).to_contain_text("Someone has changed this file")
    page.reload()
    tab.choose("New version", {"other.csv": b"mine"})
    expect(content.locator("pre")).to_have_text("mine")


def test_a_long_file_is_shown_in_part_and_says_so(api):
    api.put(f"/nodes/{api.name}/a.log/-/file", content=b"line\n" * 50_000).raise_for_status()

    assert "The preview ends here" in api.page(f"/workspace/{api.name}/a.log").text
    assert "Only the first 5000 lines" in api.page(f"/workspace/{api.name}/a.log/-/history").text


def test_a_skill_shows_as_prose(api):
    content = {"description": "Be *brief*", "instructions": "# Steps"}
    skill = {"node_type": "Skill", "content": content}
    api.put(f"/nodes/{api.name}/brief", json=skill).raise_for_status()

    page = api.page(f"/workspace/{api.name}/brief").text

    assert "<em>brief</em>" in page
    assert "<h1>Steps</h1>" in page
    assert f"/skills/{api.name}/brief/-/edit" in page
