import random

import pytest
from django.db import connection

from nodes import operations, sharing, tree
from nodes.search import fulltext, index, words
from nodes.search.run import search
from tests.clients import Api

TEXTS = {
    "french": "Un CAFÉ près de la Straße",
    "plain": "The cafe is near the old station",
    "decomposed": "cre\u0300me",
    "russian": "Привет, ёлка и МОСКВА",
    "chinese": "我们明天去北京大学开会",
    "reversed": "京北",
    "japanese": "東京タワーでGPT4とラーメンを食べた",
    "odd": "alpha\x00beta it's a\\b 🚀 snake_case https://example.com/x",
}


def write(api, path, text, **fields):
    document = {"node_type": "Markdown", "content": {"text": text}, **fields}
    api.put(f"/nodes/{path.replace('~', api.name)}", json=document).raise_for_status()


def results(api, query):
    return api.get("/nodes", params={"q": query}).raise_for_status().json()["results"]


def found(api, query):
    return [node["path"].rpartition("/")[2] for node in results(api, query)]


@pytest.fixture(scope="module")
def reader(site, accounts):
    with Api(site.url, next(accounts)) as api:
        for name, text in TEXTS.items():
            write(api, f"~/{name}", text)
        yield api


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("cafe", "french plain"),
        ("Café", "french plain"),
        ("cafe strasse", "french"),
        ("cafe -station", "french"),
        ("crème", "decomposed"),
        ("москва елка", "russian"),
        ("北京", "chinese"),
        ("京", "chinese japanese reversed"),
        ("ﾗｰﾒﾝ gpt4", "japanese"),
        ('"old station"', "plain"),
        ('"station old"', ""),
        ('"plain the"', ""),
        ("stat", ""),
        ("stat*", "plain"),
        ("russian", "russian"),
        ("beta it's a\\b snake https://example.com/x", "odd"),
        ("&!", ""),
    ],
)
def test_text_is_found(reader, query, expected):
    assert sorted(found(reader, query)) == expected.split()


def test_a_name_counts_most_and_then_how_dense_the_word_is(api):
    write(api, "~/often", "walnut, a walnut and a walnut")
    write(api, "~/named", "Something else", name="Walnut")
    write(api, "~/once", "a walnut and a hazel and a pecan")
    write(api, "~/long", "walnut " + "filler " * 500)

    assert found(api, "walnut") == ["named", "often", "once", "long"]


@pytest.mark.parametrize(
    ("text", "snippet"),
    [
        ("# A **walnut**\n\n- [pie](https://example.com) & `<b>`", "A walnut pie & <b>"),
        ("| Nut | Price |\n|---|---|\n| walnut | $4 |", "Nut Price walnut $4"),
        ("Some _text_.\n\n" * 500 + "A **walnut**.", "Some text. A walnut."),
        ("```\n" + "# x\n\n" * 500 + "# *walnut*\n```\n**End**", "# x # *walnut* End"),
        ("[pie](https://example.com/walnut)", "[pie](https://example.com/walnut)"),
    ],
    ids=["marks", "table", "far in", "far in code", "only in the source"],
)
def test_a_snippet_shows_words_and_no_markdown(api, text, snippet):
    write(api, "~/a", text)

    [node] = results(api, "walnut")

    assert node["snippet"].endswith(snippet)
    assert node["snippet"] == snippet or node["snippet"].startswith("…")


def test_a_snippet_shows_the_match_as_it_was_written(api):
    write(api, "~/a", "Cafeteria " + "Straße " * 500 + "im\n\nCafé Müller " + "danach " * 500)

    [node] = results(api, "cafe")

    assert "Straße im Café Müller danach" in node["snippet"]
    assert (node["snippet"][0], node["snippet"][-1], len(node["snippet"]) < 210) == ("…", "…", True)


def test_an_edit_replaces_what_is_found(api):
    write(api, "~/a", "walnut")
    write(api, "~/a", "hazel")

    assert (found(api, "walnut"), found(api, "hazel")) == ([], ["a"])


def test_huge_documents_are_stored_and_found(api):
    write(api, "~/long", "very " * 200_000 + "last words")
    write(api, "~/varied", " ".join(f"word{number}" for number in range(150_000)) + " word1 word0")
    write(api, "~/unbroken", "x" * 100_000 + " walnut")

    assert found(api, '"very last words"') == ["long"]
    assert found(api, 'word90000 "word1 word0"') == ["varied"]
    assert found(api, "walnut") == ["unbroken"]


def test_messages_and_answers_are_found(api):
    api.ask("alpha\x00beta walnut")

    snippets = {node["snippet"] for node in results(api, "walnut nodeType:ThreadMessage")}

    assert snippets == {"alpha\ufffdbeta walnut", "echo: alpha\ufffdbeta walnut"}


@pytest.fixture
def space(api, stranger):
    name = f"Space-{api.name}"
    api.put(f"/nodes/{name}", json={"node_type": "Space"}).raise_for_status()
    api.put(f"/nodes/{name}/-/access/{stranger.name}", json={"role": "viewer"}).raise_for_status()
    return name


def test_only_readable_documents_are_found(api, stranger, space):
    for path in ("open", "Private/private", "Denied/denied", "binned"):
        write(api, f"{space}/{path}", "walnut")
    write(api, "~/home", "walnut")
    api.put(f"/nodes/{space}/Private/-/private").raise_for_status()
    deny = {"role": "viewer", "denied": True}
    api.put(f"/nodes/{space}/Denied/-/access/{stranger.name}", json=deny).raise_for_status()
    api.delete(f"/nodes/{space}/binned").raise_for_status()

    for query in ("walnut", "content.text:walnut"):
        assert found(stranger, query) == ["open"]
        assert sorted(found(api, query)) == ["denied", "home", "open", "private"]
    api.delete(f"/nodes/{space}/-/access/{stranger.name}").raise_for_status()
    assert found(stranger, "walnut") == []


def test_only_a_threads_current_messages_are_found(api, stranger, space):
    chat = api.ask("hello", namespace=space)
    chat.submit("walnut branch", message_id="m1").settled()
    chat.resubmit("m1", text="walnut current").settled()
    chat.submit("walnut deleted", message_id="m2").settled().delete_from("m2")
    chat.submit("case=stall").streamed("").submit("walnut queued")
    chat.compose(text="walnut draft")
    api.patch(
        f"/threads/{space}/_Thread/{api.name}/ThreadComposer/-/composer", json={"text": "walnut"}
    ).raise_for_status()

    for user in (api, stranger):
        snippets = {node["snippet"] for node in results(user, "walnut")}
        assert snippets == {"walnut current", "echo: walnut current"}
        assert len(found(user, "content.text:*walnut*")) == 2
        assert found(user, "content.composer.text:*walnut*") == []
    chat.post("stop")


def indexed(word):
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT rowid FROM nodes_search_fts(%s)", [word])
        else:
            cursor.execute("SELECT node_id FROM nodes_search WHERE vector @@ %s::tsquery", [word])
        return [node_id for (node_id,) in cursor.fetchall()]


def create(user, name, text):
    fields = operations.NodeFields(node_type="Markdown", content={"text": text})
    return operations.create(user, f"{user.username}/{name}", fields)


def test_the_quick_way_to_words_agrees_with_the_general_one():
    chance = random.Random(1)
    pieces = [*"aZ9 _.=\n\0é’—ßİøﬁ½™🚀й京\u0301\u0338\u00ad\u1161\u1100\u3099\ud800", "x" * 40]
    for _ in range(3000):
        text = "".join(chance.choices(pieces, k=chance.randrange(9)))
        assert words.spaced(text) == " ".join(words._WORD.findall(words.fold(text))), text


@pytest.mark.only("cluster")
def test_beat_leaves_no_entry_waiting_for_the_index(alice):
    node = create(alice, "a", "quince")

    index.settle()

    with connection.cursor() as cursor:
        cursor.execute("SELECT gin_clean_pending_list('nodes_search_vector')")
        assert (cursor.fetchone(), node.pk in indexed("quince")) == ((0,), True)


def test_a_purged_node_leaves_the_index(alice):
    node = create(alice, "a", "quince")
    tree.delete(alice, node.path)
    assert node.pk in indexed("quince")

    tree.purge(alice, node.pk)

    assert node.pk not in indexed("quince")


@pytest.mark.only("embedded")
def test_a_common_word_is_found_like_a_rare_one(alice, monkeypatch):
    nodes = [create(alice, name, text) for name, text in TEXTS.items() if name != "odd"]
    monkeypatch.setattr(fulltext, "MANY", 0)

    assert {hit.node for hit in search(alice, "cafe", 10)} == set(nodes[:2])


def test_a_node_is_found_wherever_it_goes(alice):
    def places():
        return [hit.node.path for hit in search(alice, "medlar", 10)]

    node = create(alice, "Folder/a", "medlar")
    operations.create(alice, "Team", operations.NodeFields(node_type="Space"))
    bob = type(alice).objects.create_user("bob")
    sharing.grant(alice, "Team", "bob", sharing.Share(role="viewer"))

    tree.move(alice, "alice/Folder", "Team/Folder")
    tree.move(alice, "Team", "Crew")
    assert (places(), len(search(bob, "medlar", 10))) == (["Crew/Folder/a"], 1)

    tree.delete(alice, "Crew/Folder/a")
    tree.restore(alice, node.pk, "alice/b")
    assert places() == ["alice/b"]


@pytest.mark.parametrize("query", ["fig", "plu*", "fig date plum", '"fig date"', "fig sort:path"])
def test_pages_of_any_size_give_the_same_order(alice, query):
    """A page that matches in names can fill is found without ranking the rest."""
    for number, name in enumerate(["x", "fig", "date fig", "y", "fig date", "plum", "z"]):
        create(alice, name, "fig date plum " * 10 ** (3 if len(name) == 1 else 0) + "and " * number)

    whole = search(alice, query, 100)

    assert len(whole) == 7
    for size in (1, 2, 3):
        assert [hit for at in range(0, 7, size) for hit in search(alice, query, size, at)] == whole
