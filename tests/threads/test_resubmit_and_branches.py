import pytest


@pytest.fixture
def chat(api):
    return api.ask("one", message_id="m1").submit("two", message_id="m2").settled()


def branches(chat):
    """The position and the texts of each earlier branch that is on offer."""
    return [
        (
            fork["position"],
            [m["text"] for m in chat.get(f"branches/{fork['id']}/messages")["results"]],
        )
        for fork in chat.thread["branches"]
    ]


def restore(chat, index):
    chat.post(f"branches/{chat.thread['branches'][index]['id']}/restore").raise_for_status()
    return chat


def test_b9_a_resubmit_cuts_what_follows_and_runs_a_new_round(api, chat, provider):
    chat.submit("three").settled().resubmit("m2", text=api.name).settled()

    assert chat.texts == ["one", "echo: one", api.name, f"echo: {api.name}"]
    assert chat.messages[2]["id"] == "m2"
    assert provider.history(api.name) == [
        ("user", "one"),
        ("assistant", "echo: one"),
        ("user", api.name),
    ]
    assert branches(chat) == [(2, ["two", "echo: two", "three", "echo: three"])]


def test_without_new_text_the_same_message_runs_into_a_new_cell(api, provider):
    path = f"{api.name}/Plan"
    api.put(f"/nodes/{path}", json={"node_type": "Markdown", "content": {"text": "Ship in May."}})
    chat = api.ask(api.name, message_id="m1", attachments=[path], model="small")
    first = chat.answer

    chat.resubmit("m1").settled()

    before, again = provider.requests(api.name)
    assert again["body"] == before["body"]
    assert chat.messages[0]["attachments"] == [path]
    assert chat.answer["text"] == first["text"]
    assert chat.answer["id"] != first["id"]


def test_a_resubmit_can_pick_another_model(api, chat, provider):
    chat.resubmit("m2", text=api.name, model="large").settled()

    assert provider.requests(api.name)[0]["body"]["model"] == "large"


def test_a_resubmit_during_a_round_ends_it_and_keeps_its_text_in_the_branch(api, provider):
    prompt, _ = provider.pauses()
    chat = api.start(prompt, message_id="m1").streamed("First part.").submit("queued")

    chat.resubmit("m1", text="instead")

    provider.hung_up_on(prompt)
    assert chat.settled().texts == ["instead", "queued", "echo: queued"]
    [fork] = chat.thread["branches"]
    cut = chat.get(f"branches/{fork['id']}/messages")["results"]
    assert [(m["text"], m["status"]) for m in cut] == [
        (prompt, "completed"),
        ("First part.", "cancelled"),
    ]


def test_a_queued_message_is_changed_where_it_waits(api, provider):
    prompt, gate = provider.pauses()
    chat = api.start(prompt).streamed("First part.").submit("tpyo", message_id="m2")

    chat.resubmit("m2", text="typo")
    gate.set()

    assert chat.settled().texts == [prompt, "First part. Second part.", "typo", "echo: typo"]
    assert branches(chat) == []


def test_a_resubmit_that_cannot_run_changes_nothing(chat):
    before = chat.thread

    assert chat.post("messages/unknown/resubmit").status_code == 404
    assert chat.post(f"messages/{chat.answer['id']}/resubmit").status_code == 400
    assert chat.post("messages/m1/resubmit", text=" ").status_code == 400
    assert chat.thread == before


def test_returning_to_a_branch_sets_the_current_one_aside(api, chat, provider):
    chat.resubmit("m2", text="other").settled()

    restore(chat, 0)

    assert chat.texts == ["one", "echo: one", "two", "echo: two"]
    assert (chat.thread["status"], chat.thread["summary"]) == ("idle", "echo: two")
    assert branches(chat) == [(2, ["other", "echo: other"])]
    chat.submit(api.name).settled()
    assert [text for _, text in provider.history(api.name)] == chat.texts[:-1]


def test_a_viewer_is_sent_the_messages_that_return(chat):
    chat.resubmit("m2", text="other").settled()

    with chat.events() as events:
        next(events)
        restore(chat, 0)
        _, patch = next(events)

    assert sorted(m["text"] for m in patch["messages"].values() if m) == ["echo: two", "two"]


def test_a_branch_within_a_branch_is_offered_once_its_own_is_back(chat):
    chat.resubmit("m2", text="two b").settled().resubmit("m1", text="one b").settled()
    assert branches(chat) == [(0, ["one", "echo: one", "two b", "echo: two b"])]

    restore(chat, 0)
    assert branches(chat) == [(2, ["two", "echo: two"]), (0, ["one b", "echo: one b"])]

    assert restore(chat, 0).texts == ["one", "echo: one", "two", "echo: two"]


def test_returning_to_a_branch_ends_a_running_round(chat, provider):
    prompt, _ = provider.pauses()
    chat.resubmit("m2", text=prompt).streamed("First part.")

    restore(chat, 0)

    provider.hung_up_on(prompt)
    assert chat.texts == ["one", "echo: one", "two", "echo: two"]
    assert branches(chat) == [(2, [prompt, "First part."])]


def test_a_branch_is_reached_only_through_its_own_thread(api, chat, stranger):
    [fork] = chat.resubmit("m2").settled().thread["branches"]
    branch = f"branches/{fork['id']}"

    for other in (api.ask("other"), stranger.ask("theirs")):
        assert other.request("GET", f"{branch}/messages").status_code == 404
        assert other.post(f"{branch}/restore").status_code == 404
    assert stranger.get(f"/threads/{chat.path}/-/{branch}/messages").status_code == 404
