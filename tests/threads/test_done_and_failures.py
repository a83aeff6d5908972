import pytest

FAILURE = {"message_id": "lost", "text": "Did this arrive?", "error": "The network was down."}


def listed(api, query=""):
    return [t["path"] for t in api.get("/threads", params={"q": query}).json()["results"]]


@pytest.fixture
def done(api):
    chat = api.ask("one", message_id="m1")
    assert chat.post("done", done=True).json()["status"] == "done"
    return chat


def test_a_done_thread_is_listed_only_when_asked_for(api, done):
    assert (listed(api), listed(api, "content.status:Done")) == ([], [done.path])


def test_reopening_makes_it_idle_and_runs_nothing(api, done):
    assert done.post("done", done=False).json()["status"] == "idle"
    assert (listed(api), done.texts) == ([done.path], ["one", "echo: one"])


def test_marking_done_twice_changes_nothing(done):
    before = done.thread

    assert done.post("done", done=True).json() == before


@pytest.mark.parametrize("way", ["messages", "composer/submit", "messages/m1/resubmit"])
def test_a_new_message_reopens_a_done_thread(done, way):
    assert done.post(way, text="two").status_code == 202

    assert (done.settled().thread["status"], done.answer["text"]) == ("idle", "echo: two")


def test_a_delete_a_failure_and_a_stop_leave_it_done(done):
    done.delete_from("m1").post("failures", **FAILURE).raise_for_status()
    done.post("stop").raise_for_status()

    assert done.thread["status"] == "done"


def test_done_is_refused_during_a_round_and_allowed_once_it_is_stopped(api, provider):
    chat = api.start(provider.pauses()[0]).streamed("First part.")

    response = chat.post("done", done=True)

    assert (response.status_code, chat.thread["status"]) == (409, "executing")
    assert "A round is running" in response.json()["detail"]
    chat.post("stop")
    assert chat.settled().post("done", done=True).json()["status"] == "done"


def test_b10_a_failure_lists_the_message_and_an_error_and_runs_no_round(api):
    chat = api.ask("one")

    thread = chat.post("failures", **FAILURE).json()

    assert (thread["status"], thread["pending"]) == ("idle", [])
    question, error = chat.messages[2:]
    assert (question["id"], question["role"], question["text"]) == ("lost", "user", FAILURE["text"])
    assert (error["status"], error["text"], error["error"]) == ("error", "", FAILURE["error"])


def test_a_failure_is_recorded_once_and_never_for_a_message_that_arrived(api):
    chat = api.ask("one", message_id="m1")

    for message_id in ("lost", "lost", "m1"):
        chat.post("failures", **FAILURE | {"message_id": message_id}).raise_for_status()

    assert chat.texts == ["one", "echo: one", FAILURE["text"], ""]


def test_a_failed_message_can_be_resubmitted(api):
    chat = api.ask("one")
    chat.post("failures", **FAILURE)

    assert chat.resubmit("lost").settled().texts[2:] == [FAILURE["text"], "echo: Did this arrive?"]


def test_a_failure_during_a_round_is_appended_and_the_round_goes_on(api, provider):
    prompt, gate = provider.pauses()
    chat = api.start(prompt).streamed("First part.")

    chat.post("failures", **FAILURE | {"text": ""}).raise_for_status()
    gate.set()

    assert chat.settled().texts == [prompt, "First part. Second part.", "", ""]
    assert [m["status"] for m in chat.messages] == ["completed"] * 3 + ["error"]
