from concurrent.futures import ThreadPoolExecutor

import pytest

DOCUMENT = {"node_type": "Markdown", "content": {"text": "One", "tags": {"a": 1, "b": 2}}}


@pytest.fixture
def address(api):
    address = f"/nodes/{api.name}/Pläne/Q3 plan"
    assert api.put(address, json=DOCUMENT).status_code == 201
    return address


def test_a_user_has_a_home(api):
    home = api.get(f"/nodes/{api.name}").json()

    assert (home["node_type"], home["created_by"]) == ("User", api.name)


def test_a_patch_merges_and_only_a_real_change_moves_the_version(api, address):
    patch = {"content": {"tags": {"a": None, "c": 3}}}

    changed, same = api.patch(address, json=patch), api.patch(address, json=patch)

    assert changed.json() == same.json() == api.put(address, json=same.json()).json()
    assert same.json()["content"] == {"text": "One", "tags": {"b": 2, "c": 3}}
    assert (same.json()["version"], same.headers["ETag"]) == (2, '"2"')


def test_a_stale_write_is_refused(api, address):
    def write(text):
        patch = {"content": {"text": text}}
        return api.patch(address, json=patch, headers={"If-Match": '"1"'}).status_code

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(write, "abcd")) == [200, 412, 412, 412]


def test_concurrent_patches_keep_each_others_fields(api, address):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: api.patch(address, json={"content": {key: 1}}), "stuvwxyz"))

    node = api.get(address).json()
    assert (node["content"].keys() >= set("stuvwxyz"), node["version"]) == (True, 9)


def test_the_stream_is_a_snapshot_and_then_numbered_patches(api, address):
    with api.events(f"{address}/-/events") as events:
        name, snapshot = next(events)
        api.patch(address, json={"content": {"text": "Two"}})
        second = next(events)
        api.patch(address, json={"name": "Plan", "content": {"tags": None}})

        assert (name, snapshot["version"], snapshot["content"]["text"]) == ("snapshot", 1, "One")
        assert second == ("patch", {"version": 2, "content": {"text": "Two"}})
        assert next(events) == ("patch", {"version": 3, "name": "Plan", "content": {"tags": None}})


def test_anothers_node_does_not_exist(stranger, address):
    responses = [
        stranger.get(address),
        stranger.get(f"{address}/-/events"),
        stranger.put(address, json=DOCUMENT),
        stranger.patch(address, json={}),
    ]

    assert [response.status_code for response in responses] == [404] * 4


def test_a_generic_write_cannot_touch_a_thread(api):
    chat = api.ask("hello", message_id="m1")
    before = chat.thread

    responses = [
        api.patch(f"/nodes/{chat.path}", json={"content": {"status": "done"}}),
        api.put(f"/nodes/{chat.path}/m1", json=DOCUMENT),
        api.put(f"/nodes/{api.name}", json=DOCUMENT),
        api.put(f"/nodes/{api.name}/Fake", json={"node_type": "Thread"}),
    ]

    assert [response.status_code for response in responses] == [409, 409, 409, 409]
    assert chat.thread == before


@pytest.mark.parametrize("rest", ["a//b", "a/%2E%2E/b", "a%00b", "a%09b", "a/-", "é" * 1001])
def test_a_bad_path_is_refused(api, rest):
    response = api.put(f"/nodes/{api.name}/{rest}", json=DOCUMENT)

    assert (response.status_code, "path" in response.json()["detail"]) == (400, True)


def test_an_accent_is_one_name_however_it_is_spelt(api):
    api.put(f"/nodes/{api.name}/cafe\u0301", json=DOCUMENT)

    assert api.get(f"/nodes/{api.name}/caf\u00e9").status_code == 200
