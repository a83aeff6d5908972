import pytest


def walk(api, address, query, between=lambda page: None):
    """The paths of all the pages, two at a time."""
    page, paths = api.get(address, params={"q": query, "limit": 2}).raise_for_status().json(), []
    while True:
        paths += [each["path"] for each in page["results"]]
        if not page["next"]:
            return paths
        between(page["results"])
        page = api.get(page["next"]).raise_for_status().json()


@pytest.mark.parametrize(
    "order",
    [
        "",
        "kiwi",
        "sort:name-desc",
        "sort:lastModified-desc",
        "sort:content.rank",
        "kiwi sort:content.rank-desc",
        "sort:content.text",
    ],
)
def test_deleting_what_was_read_shifts_no_page_of_a_search(api, order):
    for number, rank in enumerate([2, 1.5, "b", None, 2, "B", None, "x" * 9000, 0.1]):
        content = {"text": "kiwi " * (number % 3 + 1) + "pad " * 3000, "rank": rank}
        node = {"node_type": "Note", "content": content}
        api.put(
            f"/nodes/{api.name}/All/{'kiwi' * (number % 2)}{number}", json=node
        ).raise_for_status()
    query = f"namespace:{api.name}/All {order}"
    whole = [node["path"] for node in api.get("/nodes", params={"q": query}).json()["results"]]

    assert len(whole) == 9
    assert walk(api, "/nodes", f"{query} limit:5") == whole[:5]
    assert (
        walk(api, "/nodes", query, lambda read: api.delete(f"/nodes/{read[-1]['path']}")) == whole
    )


def test_new_threads_shift_no_page_of_a_sorted_list(api):
    paths = [api.start("hello", name=name).path for name in "bcdef"]

    assert walk(api, "/threads", "sort:name", lambda read: api.start("hello", name="a")) == paths


def test_a_cursor_holds_only_for_its_own_query(api):
    following = api.get("/nodes", params={"q": "nodeType:Agent", "limit": 1}).json()["next"]

    assert api.get(following.replace("Agent", "Space")).status_code == 400
