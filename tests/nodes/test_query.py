import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.clients import Api

NODES = {
    "Plans/tax": ("Task", "Tax return", {"order": 10, "status": "Done", "who": {"city": "Zürich"}}),
    "Plans/trip": ("Task", "Été à Paris", {"order": 3, "status": "open", "urgent": True}),
    "Plans/trip/bags": ("List", "100%", {"order": 2.5, "description": "Pack", "größe": "XL"}),
    "Plans-2": ("Note", "syntax", {"description": "", "tags": ["a"]}),
}


@pytest.fixture(scope="module")
def reader(site, accounts):
    with Api(site.url, next(accounts)) as api:
        for path, (node_type, name, content) in NODES.items():
            fields = {"node_type": node_type, "name": name, "content": content}
            api.put(f"/nodes/{api.name}/{path}", json=fields).raise_for_status()
        yield api


def ask(api, query, address="/nodes", **more):
    return api.get(address, params={"q": query.replace("~", api.name), **more})


def found(api, query):
    results = ask(api, query).raise_for_status().json()["results"]
    return " ".join(node["path"].replace(api.name, "~").rpartition("/")[2] for node in results)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("nodeType:Task", "tax trip"),
        ("NODE_TYPE:task content.status:DONE", "tax"),
        ('name:"éTÉ À paris"', "trip"),
        ("content.who.city:ZÜRICH", "tax"),
        ("content.größe:xl", "bags"),
        ("content.urgent:true", "trip"),
        ("order:3.0", "trip"),
        ("nodeType:Task|List -content.status:Done", "trip bags"),
        ("nodeType:(note OR List)", "Plans-2 bags"),
        ("nodeType:Task|List -order:>5 -content.urgent:true", "bags"),
        ("name:*tax*", "Plans-2 tax"),
        ("name:tax*", "tax"),
        ('name:"tax*"', ""),
        ("name:*%", "bags"),
        ("order:>=3", "tax trip"),
        ("order:<3", "bags"),
        ("nodeType:Task name:>u", "trip"),
        ("nodeType:Note|List|Task description:", "Plans-2 tax trip"),
        ("-description: path:~ scope:subtree", "bags"),
        ("nodeType:Task createdBy:~ lastModifiedBy:~ version:1 state:active", "tax trip"),
        ("id:TRIP lastModified:>2020-01-01", "trip"),
        ("createdDate:<=2020-01-01T10:00", ""),
        ("mainNode:~/Plans", "Plans"),
        ("path:~/Plans", "Plans"),
        ("namespace:~/Plans", "tax trip"),
        ("namespace:~/pLANS", "tax trip"),
        ("namespace:*/trip", "bags"),
        ("path:~/Plans/tax|~/Plans-2", "Plans-2 tax"),
        ("path:~/Plans scope:children", "tax trip"),
        ("path:~/Plans scope:descendants", "tax trip bags"),
        ("path:~/Plans scope:subtree", "Plans tax trip bags"),
        ("namespace:~/Plans scope:subtree", "tax trip bags"),
        ("path:~/Plans/trip scope:ancestors", "~ Plans"),
        ("path:~/Plans/trip scope:AncestorsAndSelf", "~ Plans trip"),
        ("path:~/Plans/trip scope:hierarchy", "~ Plans trip bags"),
        ("namespace:~", "Plans Plans-2 _Thread"),
        ("namespace:~ is:main", "Plans Plans-2"),
        ("namespace:~ context:search", "Plans Plans-2"),
        ("nodeType:Task|List|Note sort:order", "bags trip tax Plans-2"),
        ("nodeType:Task|List|Note sort:order-desc", "tax trip bags Plans-2"),
        ("nodeType:Task|List|Note sort:name", "bags Plans-2 tax trip"),
        ("nodeType:Task|List sort:lastModified-desc limit:2", "bags trip"),
        ("nodeType:Task zurich", "tax"),
    ],
)
def test_a_query_finds(reader, query, expected):
    assert found(reader, query) == expected


def test_select_leaves_only_those_fields(reader):
    results = ask(reader, "id:trip select:name,order,content.status,icon").json()["results"]

    assert results == [{"name": "Été à Paris", "order": 3, "content.status": "open", "icon": None}]


def test_pages_end_at_the_querys_own_limit(reader):
    first = ask(reader, "path:~/Plans scope:subtree limit:3 select:id", limit=2).json()
    second = reader.get(first["next"]).json()

    assert first["results"] == [{"id": "Plans"}, {"id": "tax"}]
    assert second == {"results": [{"id": "trip"}], "next": None}


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ('"open', "not closed"),
        ("nodeType:(A OR", "“nodeType” is malformed"),
        ("colour:red", "no field “colour”"),
        ("sort:colour", "no field “colour”"),
        ("select:colour", "no field “colour”"),
        ("order:>", "needs a value"),
        ("version:many", "needs a number"),
        ("lastModified:>yesterday", "needs a date"),
        ("limit:0", "positive number"),
        ("-sort:name", "one plain value"),
        ("scope:subtree", "needs a path"),
        ("path:a scope:sideways", "no scope “sideways”"),
        ("path:a/../b", "“..”"),
        ("is:odd", "only be “main”"),
        pytest.param("a " * 51, "50 terms", id="terms"),
        pytest.param("a" * 4001, "4000 characters", id="length"),
    ],
)
def test_a_broken_query_is_refused_with_its_cause(reader, query, cause):
    response = ask(reader, query)

    assert (response.status_code, response.json()["code"]) == (400, "bad_input")
    assert cause in response.json()["detail"]


def test_threads_and_messages_have_their_fields(api):
    first, second = api.ask("apple", message_id="m1"), api.ask("pear")
    second.post("done", done=True)
    query = "nodeType:Thread namespace:~/_Thread -content.status:Done sort:lastModified-desc"

    assert [node["path"] for node in ask(api, query).json()["results"]] == [first.path]
    assert found(api, f"namespace:{first.path} content.role:User content.position:<1") == "m1"


def test_the_thread_list_takes_the_same_language(api):
    for name in ("Äpfel", "Birnen", "Zwetschgen"):
        api.ask(name)

    def names(query):
        return [thread["name"] for thread in ask(api, query, "/threads").json()["results"]]

    assert names("äpf") == ["Äpfel"]
    assert names("-name:b*") == ["Zwetschgen", "Äpfel"]
    assert names("sort:name limit:2 select:name") == ["Birnen", "Zwetschgen"]


KEYS = "path namespace name id order version lastModified content.a content.status is scope sort"
VALUES = "a 1 -2.5 ~ ~/Plans subtree name-desc content.a 2026-01-01 9999-12-31 main 東京 OR"
pieces = st.sampled_from([*VALUES.split(), *"\"'()|*%_\\/.,:-\x00 "]) | st.text(max_size=3)
values = st.lists(pieces, max_size=3).map("".join)
terms = st.tuples(
    st.sampled_from(["", "-"]),
    st.sampled_from([f"{key}:" for key in [*KEYS.split(), "select", "limit"]]),
    st.sampled_from(["", "", ">", "<="]),
    values,
).map("".join)


@settings(max_examples=300)
@given(st.lists(terms | values, max_size=3).map(" ".join), st.sampled_from(["/nodes", "/threads"]))
def test_any_query_is_answered_or_refused(reader, query, address):
    response = ask(reader, query, address)

    assert response.status_code == 200 or response.json()["code"] == "bad_input"
