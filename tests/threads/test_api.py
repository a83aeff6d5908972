import httpx2
import pytest

from tests.clients import Chat

ENDPOINTS = [
    ("GET", "", {}),
    ("DELETE", "", {}),
    ("GET", "messages", {}),
    ("POST", "messages", {"text": "x"}),
    ("POST", "messages/m1/resubmit", {}),
    ("DELETE", "messages/m1", {}),
    ("POST", "stop", {}),
    ("POST", "done", {"done": True}),
    ("POST", "failures", {"message_id": "f", "text": "x", "error": "y"}),
    ("GET", "composer", {}),
    ("PATCH", "composer", {"text": "x"}),
    ("POST", "composer/submit", {"text": "x"}),
    ("GET", "branches/1/messages", {}),
    ("POST", "branches/1/restore", {}),
    ("GET", "witnesses", {}),
    ("GET", "events", {}),
]


def test_b37_anothers_thread_answers_exactly_as_one_that_does_not_exist(api, stranger):
    chat = api.ask("private words", message_id="m1")
    before = chat.thread

    for path in (chat.path, f"{stranger.name}/_Thread/nothing"):
        for method, resource, body in ENDPOINTS:
            response = Chat(stranger, path).request(method, resource, **body)
            assert response.status_code == 404, resource
            assert response.json() == {
                "code": "not_found",
                "detail": f"There is nothing at “{path}”.",
            }
    assert chat.thread == before
    assert stranger.get("/threads").json() == {"results": [], "next": None}
    assert Chat(stranger, f"{api.name}/_Thread/ThreadComposer").request("GET", "composer").is_error


@pytest.mark.parametrize("header", [{}, {"Authorization": "Bearer wrong"}])
def test_a_request_needs_a_valid_token(api, header):
    cookies = {"sessionid": api.account.session}  # Or any page could spend a visitor's login.
    response = httpx2.get(f"{api.url}/api/v1/threads", headers=header, cookies=cookies)

    assert (response.status_code, response.json().keys()) == (401, {"code", "detail"})


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"text": ', 400, "not valid JSON"),
        (b'{"text": "\xff"}', 400, "not valid JSON"),
        (b'{"text": "\\ud83d"}', 400, "not valid JSON"),
        (b"[" * 100_000, 413, "nested at most"),
        (b'["hello"]', 400, "must be a JSON object"),
        (b"", 400, "text is empty"),
        (b'{"text": 5}', 400, "text: Input should be a valid string"),
        (b'{"txet": "hello"}', 400, "txet"),
        (b'{"text": "x", "message_id": "a/b"}', 400, "message_id"),
        (b'{"attachments": [""]}', 400, "attachments"),
        (b'{"text": "x", "namespace": "a/../b"}', 400, "path"),
        (b'{"text": "%s"}' % (b"x" * 250_001), 413, "250000"),
        (b'{"text": "%s"}' % (b"x" * 9_000_000), 413, "8388608"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_is_refused_with_its_cause(api, body, status, cause):
    response = api.post("/threads", content=body, headers={"Content-Type": "application/json"})

    assert (response.status_code, response.json().keys()) == (status, {"code", "detail"})
    assert cause in response.json()["detail"]
    assert api.get("/threads").json()["results"] == []


@pytest.mark.parametrize("address", ["/threads/", "/nothing", "/threads/a/-/nothing"])
def test_an_unknown_endpoint_is_a_json_error(api, address):
    assert api.post(address, json={}).json()["code"] == "not_found"


def test_lists_are_paged_newest_first_and_hide_done_threads(api):
    chats = [api.ask(f"topic {number}") for number in range(4)]
    chats[1].post("done", done=True)

    def names(address):
        page = api.get(address).json()
        return [row["name"] for row in page["results"]] + (
            names(page["next"]) if page["next"] else []
        )

    assert names("/threads?limit=2") == ["topic 3", "topic 2", "topic 0"]
    assert names("/threads?q=content.status:Done") == ["topic 1"]
    assert names("/threads?q=nodeType:Thread -content.status:Done TOPIC 2") == ["topic 2"]
    assert api.get("/threads?limit=501").status_code == 400
    first = chats[0].get("messages?limit=1")
    assert api.get(first["next"]).json()["results"][0]["text"] == "echo: topic 0"


def test_the_next_page_keeps_the_public_address(own_site):
    _, api = own_site(MESH_PUBLIC_URL="https://chat.example.com")

    following = api.ask("hello").get("messages?limit=1")["next"]

    assert following.startswith("https://chat.example.com/api/v1/threads/")


def test_diagnoses_and_notifications_use_the_rounds_own_language(api):
    api.headers["Accept-Language"] = "de-CH, en;q=0.5"
    chat = api.start("case=cut")
    api.headers["Accept-Language"] = "en"

    error = chat.settled().answer["error"]

    assert error == "Die Übertragung des Anbieters brach ab, bevor die Antwort fertig war."
    assert chat.thread["summary"] == f"Error: {error}"
    assert "wurde nicht fertig" in api.get("/notifications").json()["results"][0]["title"]
    assert "stream was cut" in chat.submit("case=cut").settled().answer["error"]
