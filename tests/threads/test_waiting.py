import json
from contextlib import ExitStack

import psutil

from bench.rig.processes import until
from tests.clients import Chat
from tests.providers.server import DAILY_LIMIT
from tests.threads.tools.steps import calling


def start(api, text, wait=30, **more):
    response = api.post(f"/threads?wait={wait}", json={"text": text, **more})
    assert response.status_code == 201, response.text
    return response.json()


def test_a_start_a_submit_and_a_resubmit_can_wait_for_their_answers(api):
    started = start(api, "one", message_id="m1")
    chat = Chat(api, started["path"])

    second = chat.post("messages?wait=30", text="two", message_id="m2").json()
    again = chat.post("messages/m2/resubmit?wait=30", text="three").json()

    assert (started["status"], started["answer"]["verdict"]) == ("idle", "answered")
    assert [each["answer"]["text"] for each in (second, again)] == ["echo: two", "echo: three"]
    assert start(api, "one", message_id="m1")["answer"] == started["answer"]


def test_a_wait_that_runs_out_leaves_the_round_running_and_can_be_taken_up(api, provider):
    prompt, gate = provider.pauses()
    started = start(api, prompt, wait=1)
    gate.set()

    ended = api.get(f"/threads/{started['path']}?wait=30").json()

    assert started["status"] in ("starting_execution", "executing")
    assert ended["answer"]["text"] == "First part. Second part."


def test_a_wait_ends_for_an_approval_and_the_decision_can_wait(api):
    asking = start(api, calling("delete", path=api.write(f"{api.name}/Old")))
    [call] = asking["answer"]["tool_calls"]
    decision = {"message_id": asking["answer"]["id"], "call_id": call["id"], "approved": True}

    ended = Chat(api, asking["path"]).post("approvals?wait=30", **decision).json()

    assert (asking["waiting_for"], call["status"]) == ("approval", "awaiting_approval")
    assert ended["answer"]["verdict"] == "answered"


def test_a_wait_ends_when_a_limit_puts_the_round_off(api, provider):
    refused = start(api, provider.script(DAILY_LIMIT))

    assert refused["retry_at"]
    assert refused["answer"]["status"] == "error"


def test_a_bad_wait_stores_nothing(api):
    assert api.post("/threads?wait=soon", json={"text": "hello"}).status_code == 400
    assert api.get("/threads").json()["results"] == []


def test_waiting_holds_no_thread_and_hanging_up_stops_nothing(own_site, provider):
    site, api = own_site()
    (prompt, gate), count = provider.pauses(), 40

    def threads():
        return sum(psutil.Process(web.pid).num_threads() for web in site.webs)

    api.ask("hello")
    before = threads()
    with ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(
                api.hanging_up("/api/v1/threads?wait=60", json.dumps({"text": prompt}))
            )
        until(lambda: len(provider.requests(prompt)) == count)
        until(lambda: threads() < before + count / 2)
        listed = api.get("/threads").json()["results"]  # The pool has fewer connections than that.
    gate.set()

    assert Chat(api, listed[0]["path"]).settled().answer["verdict"] == "answered"
