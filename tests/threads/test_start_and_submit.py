import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.clients import Chat


def test_b1_b4_a_start_makes_a_thread_at_home_and_runs_one_round(api):
    chat = api.ask("Plan the Q3 roadmap")

    thread = chat.thread
    assert re.fullmatch(rf"{api.name}/_Thread/plan-the-q3-roadmap-[0-9a-f]{{4}}", chat.path)
    assert (thread["name"], thread["created_by"]) == ("Plan the Q3 roadmap", api.name)
    assert (thread["status"], thread["pending"]) == ("idle", [])
    assert thread["summary"] == "echo: Plan the Q3 roadmap"
    question, answer = chat.messages
    assert (question["role"], question["text"]) == ("user", "Plan the Q3 roadmap")
    assert (
        answer.items()
        >= {
            "role": "assistant",
            "text": "echo: Plan the Q3 roadmap",
            "status": "completed",
            "verdict": "answered",
            "error": None,
            "harness": "MeshWeaver",
            "agent": "Assistant",
            "model": "scripted",
            "input_tokens": 10,
            "output_tokens": 5,
        }.items()
    )


@pytest.mark.parametrize("text", ["", " \n\t", "\u3000"])
def test_b2_blank_text_is_refused_by_name(api, text):
    chat = api.ask("hello")

    for response in (api.post("/threads", json={"text": text}), chat.post("messages", text=text)):
        assert response.status_code == 400
        assert response.json() == {"code": "bad_input", "detail": "The message’s text is empty."}
    assert len(api.get("/threads").json()["results"]) == 1
    assert len(chat.messages) == 2


def test_b3_a_thread_lands_at_home_when_its_namespace_is_not_writable(api, stranger):
    elsewhere = api.start("hello", namespace=f"{stranger.name}/Plans")
    own = api.start("hello", namespace=f"{api.name}/Plans", name="Named")

    assert elsewhere.path.startswith(f"{api.name}/_Thread/")
    assert elsewhere.thread["main_node"] == f"{stranger.name}/Plans"
    assert own.path.startswith(f"{api.name}/Plans/_Thread/")
    assert own.thread["name"] == "Named"


def test_b5_b7_messages_sent_during_a_round_become_one_next_round(api, provider):
    prompt, gate = provider.pauses()
    chat = api.start(prompt).streamed("First part.")

    chat.submit("one", model="small").submit("two").submit(f"three {api.name}", model="large")
    pending = chat.thread["pending"]
    gate.set()

    queued = ["one", "two", f"three {api.name}"]
    assert [(m["text"], m["status"]) for m in pending] == [(text, "queued") for text in queued]
    assert chat.settled().texts == [
        prompt,
        "First part. Second part.",
        *queued,
        f"echo: {queued[2]}",
    ]
    [request] = provider.requests(queued[2])
    assert request["body"]["model"] == "large"
    assert provider.history(queued[2])[-3:] == [("user", text) for text in queued]


def test_b6_concurrent_submits_are_all_taken_once(api):
    chat, texts = api.start("first"), [f"message {number}" for number in range(20)]

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(chat.submit, texts))

    messages = chat.settled().messages
    assert sorted(m["text"] for m in messages if m["role"] == "user") == sorted(["first", *texts])
    assert {m["status"] for m in messages} == {"completed"}
    assert messages[-1]["role"] == "assistant"


def test_b8_the_model_sees_each_earlier_turn_once(api, provider):
    api.ask("one").submit("two").settled().submit(api.name).settled()

    assert provider.history(api.name) == [
        ("user", "one"),
        ("assistant", "echo: one"),
        ("user", "two"),
        ("assistant", "echo: two"),
        ("user", api.name),
    ]


def test_a_repeated_message_id_stores_nothing_new(api):
    with ThreadPoolExecutor(6) as pool:
        chats = list(pool.map(lambda _: api.start("hello", message_id="first"), range(6)))
        chat = chats[0].settled()
        list(pool.map(lambda _: chat.submit("again", message_id="second"), range(6)))

    assert {each.path for each in chats} == {chat.path}
    assert chat.settled().texts == ["hello", "echo: hello", "again", "echo: again"]
    assert len(api.get("/threads").json()["results"]) == 1


def test_a_message_id_is_its_owners_and_names_one_message(api, stranger):
    api.start("mine", message_id="same")

    assert stranger.ask("theirs", message_id="same").texts == ["theirs", "echo: theirs"]
    assert api.start("other").post("messages", text="x", message_id="same").status_code == 409


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("alpha\x00beta", "alpha\ufffdbeta"),
        ("路线图 🚀 größer", "路线图 🚀 größer"),
        ("?!…", "?!…"),
        ("  indented\n\nlines\u2028", "  indented\n\nlines\u2028"),
    ],
)
def test_any_text_is_stored_and_answered(api, text, stored):
    assert api.ask(text).texts == [stored, f"echo: {stored}"]


def test_attachments_reach_the_model_as_they_were_when_sent(api, provider):
    path = f"{api.name}/Plan"
    api.put(f"/nodes/{path}", json={"node_type": "Markdown", "content": {"text": "Ship in May."}})
    chat = api.ask("", attachments=[path])

    api.patch(f"/nodes/{path}", json={"content": {"text": "Ship in June."}})
    chat.submit(f"When, {api.name}?").settled()

    assert chat.messages[0]["attachments"] == [path]
    assert "Ship in May." in provider.history(f"When, {api.name}?")[0][1]


def test_an_attachment_that_the_sender_cannot_read_is_refused(api, stranger):
    path = f"{stranger.name}/Secret"
    stranger.put(f"/nodes/{path}", json={"node_type": "Markdown", "content": {"text": "x"}})

    response = api.post("/threads", json={"text": "read it", "attachments": [path]})

    assert (response.status_code, api.get("/threads").json()["results"]) == (404, [])


def test_b26_an_unknown_agent_is_named_and_no_other_answers(api, provider):
    chat = api.ask(api.name, agent="Oracle")

    assert (chat.answer["status"], chat.answer["error"]) == ("error", "There is no agent “Oracle”.")
    assert provider.requests(api.name) == []


def test_b41_a_post_to_another_kind_of_node_is_refused_by_name(api):
    path = f"{api.name}/Notes"
    node = api.put(
        f"/nodes/{path}", json={"node_type": "Markdown", "content": {"text": "x"}}
    ).json()

    response = Chat(api, path).post("messages", text="hello")

    assert (response.status_code, response.json()["code"]) == (409, "not_a_thread")
    assert path in response.json()["detail"]
    assert api.get(f"/nodes/{path}").json() == node


def test_a_path_under_the_thread_segment_is_judged_by_its_type(api):
    chat = api.ask("hello", message_id="m1")

    for path in (f"{chat.path}/m1", f"{api.name}/_Thread/ThreadComposer"):
        assert Chat(api, path).post("messages", text="x").json()["code"] == "not_a_thread"
