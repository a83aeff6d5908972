import pytest

from bench.rig.processes import until
from tests.clients import Chat
from tests.providers.scripted import Gate, stream, words
from tests.threads.tools.steps import DONE, calling, children, decide, statuses, step, use, waiting


def delegate(task, agent="Assistant"):
    return "delegate_to_agent", {"agent": agent, "task": task}


def nested(task, depth):
    for _ in range(depth):
        task = calling("delegate_to_agent", agent="Assistant", task=task)
    return task


def descend(chat):
    waiting(chat, "sub_threads")
    return children(chat)[0]


def test_b28_the_parent_holds_one_entry_with_its_childs_summary(api, provider):
    task = provider.says("At length.\n<summary>In brief.</summary>")

    chat = api.ask(calling("delegate_to_agent", agent="researcher", task=task))

    [made], [child] = chat.answer["tool_calls"], children(chat)
    assert (made["status"], made["result"]) == ("success", "In brief.")
    assert child.path.startswith(f"{chat.path}/{chat.answer['id']}/")
    assert (child.answer["agent"], child.thread["parent"]) == ("Researcher", chat.path)
    assert len(provider.requests(task)[1]["body"]["messages"]) == 2  # None of the parent's history.
    assert [thread["path"] for thread in api.get("/threads").json()["results"]] == [chat.path]
    assert [each["thread"] for each in api.notifications] == [chat.path]


def test_children_run_in_parallel_and_answer_their_own_calls(api, provider):
    (slow, slow_gate), (quick, quick_gate) = (
        provider.pauses("Slow", "."),
        provider.pauses("Quick", "."),
    )
    chat = api.start(provider.script(step(delegate(slow), delegate(quick)), DONE))
    waiting(chat, "sub_threads")
    first, second = children(chat)
    first.streamed("Slow"), second.streamed("Quick")

    quick_gate.set()
    until(lambda: statuses(chat) == ["running", "success"])
    slow_gate.set()

    assert [made["result"] for made in chat.settled().answer["tool_calls"]] == ["Slow.", "Quick."]


@pytest.mark.parametrize("case", ["bad_key", "empty", "tool_silence"])
def test_b29_a_child_that_fails_is_a_failed_call(api, case):
    chat = api.ask(nested(f"case={case}", 1))

    [made] = chat.answer["tool_calls"]
    assert (made["status"], made["result"]) == (
        "failed",
        f"Error: {children(chat)[0].answer['error']}",
    )
    assert chat.answer["status"] == "completed"


def test_a_child_that_is_stopped_is_a_failed_call_whatever_it_wrote(api, provider):
    chat = api.start(nested(provider.pauses()[0], 1))
    child = descend(chat).streamed("First part.")
    assert child.request("DELETE").status_code == 409

    child.post("stop")

    assert statuses(chat.settled()) == ["failed"]


@pytest.mark.parametrize("how", ["stop", "resubmit", "delete from", "delete"])
def test_b30_ending_a_round_ends_every_descendant(api, provider, how):
    prompt, _ = provider.pauses()
    chat = api.start(nested(prompt, 2), message_id=f"first-{api.name}")
    child = descend(chat)
    grandchild = descend(child).streamed("First part.")

    {
        "stop": lambda: chat.post("stop"),
        "resubmit": lambda: chat.resubmit(f"first-{api.name}", text="Other"),
        "delete from": lambda: chat.delete_from(f"first-{api.name}"),
        "delete": lambda: chat.request("DELETE"),
    }[how]()

    provider.hung_up_on(prompt)
    if how.startswith("delete"):
        assert not (api.can_read(child.path) or api.can_read(grandchild.path))
    else:
        assert [each.thread["status"] for each in (child, grandchild)] == ["cancelled"] * 2
        assert statuses(child) == ["cancelled"]


def test_b31_a_slow_start_is_borne_and_a_later_silence_is_not(own_site, provider):
    _, api = own_site(MESH_SILENCE_SECONDS="1")
    gate = Gate()
    slow, silent = provider.script(stream(gate, *words("Late."))), provider.pauses()[0]
    chat = api.start(provider.script(step(delegate(slow), delegate(silent)), DONE))
    waiting(chat, "sub_threads")

    until(lambda: statuses(chat) == ["running", "failed"])
    gate.set()

    late, stalled = (made["result"] for made in chat.settled().answer["tool_calls"])
    assert (late, stalled[:24]) == ("Late.", "Error: The round stalled")


def test_b32_a_grandchild_cannot_delegate_and_one_slot_is_enough(own_site):
    _, api = own_site(MESH_MAX_ROUNDS="1")

    chat = api.ask(nested("Deepest", 3))

    [grandchild] = children(*children(chat))
    assert (statuses(chat), statuses(grandchild)) == (["success"], ["failed"])
    assert "no deeper" in chat.answer["text"]


def test_fan_out_is_limited(api, provider):
    wide = provider.script(step(*[delegate("Small")] * 6), DONE)

    [child] = children(api.ask(nested(wide, 1)))

    assert statuses(child) == ["success"] * 5 + ["failed"]


def test_an_unknown_or_unlisted_agent_is_a_failed_call(api):
    unknown = use(api, "delegate_to_agent", agent="Nobody", task="Work")
    unlisted = use(api, "delegate_to_agent", {"agent": "Worker"}, agent="Assistant", task="Work")

    assert "no agent “Nobody”" in unknown["result"]
    assert "only to: Researcher, Worker" in unlisted["result"]


def test_a_task_cannot_pick_its_own_agent(api):
    task = "@agent/Assistant Hello"

    chat = api.ask(calling("delegate_to_agent", agent="Researcher", task=task))

    assert children(chat)[0].answer["agent"] == "Researcher"


def test_after_a_crash_the_parent_waits_for_the_same_child(own_site, provider):
    site, api = own_site()
    prompt, gate = provider.pauses()
    chat = api.start(nested(prompt, 2))
    child = descend(chat)
    descend(child).streamed("First part.")

    site.workers[0].kill()
    gate.set()
    site.workers[0].start()
    site.wait()

    assert chat.settled().answer["text"] == "result: result: First part. Second part."
    assert len(api.get("/nodes?q=nodeType:Thread").json()["results"]) == 3


def test_a_parent_stays_parked_while_its_child_waits_for_approval(api):
    path = api.write(f"{api.name}/Old")
    chat = api.start(nested(calling("delete", path=path), 1))

    decide(descend(chat), True)

    assert (statuses(chat.settled()), api.can_read(path)) == (["success"], False)


def test_the_sub_threads_of_an_earlier_branch_are_the_owners_alone(api, stranger):
    chat = api.ask(nested("Deepest", 2), message_id=f"first-{api.name}")
    [grandchild] = children(*children(chat))
    api.share(chat.path, stranger)
    paths = [grandchild.path, f"{grandchild.path}/{grandchild.answer['id']}"]

    chat.resubmit(f"first-{api.name}", text="Other").settled()
    assert [stranger.can_read(path) for path in paths] == [False, False]

    chat.post(f"branches/{chat.thread['branches'][0]['id']}/restore")
    assert Chat(stranger, grandchild.path).texts == ["Deepest", "echo: Deepest"]
    assert stranger.can_read(paths[1])


def test_a_namesake_is_not_the_listed_agent_and_a_long_path_is_no_obstacle(api):
    path = f"{api.name}/{'d' * 250}/Researcher"
    api.put(f"/nodes/{path}", json={"node_type": "Agent"})

    made = [
        use(api, "delegate_to_agent", {"agent": by}, agent=path, task="Hi")
        for by in ("Worker", "Assistant")
    ]

    assert [each["status"] for each in made] == ["failed", "success"]
