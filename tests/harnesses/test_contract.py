"""What every harness must do, through the public API. The runtimes are the real ones."""

import json
import signal

import pytest

from bench.rig.processes import until
from bench.rig.runtimes import pointed_at
from bench.rig.site import Site
from tests.clients import Chat
from tests.harnesses.runtimes import key_of, left_nothing, programs, set_up
from tests.providers.scripted import CASES, Gate, call, delta, stream, tokens, words

SERVER_KEY = "sk-dummy-of-the-server"
ALL = ["MeshWeaver", "ClaudeCode", "Copilot"]

pytestmark = pytest.mark.needs("copilot")


@pytest.fixture(scope="module")
def env(provider):
    return provider.env | pointed_at(provider.anthropic_url) | {"OPENAI_API_KEY": SERVER_KEY}


@pytest.fixture(scope="module")
def site(mode, env):
    with Site(mode, env, workers=2) as running:
        yield running
        until(lambda: left_nothing(running.env["MESH_DATA_DIR"]))
        assert "Traceback" not in running.logs
        assert "sk-dummy" not in running.logs


@pytest.fixture(scope="module")
def accounts(site):
    return iter(site.accounts(100))


@pytest.fixture(params=ALL)
def harness(request, api):
    set_up(api, request.param)
    return request.param


def calling(name, **arguments):
    return stream(call(json.dumps(arguments), name), finish="tool_calls")


def saying(text):
    return stream(*words(text))


def outcomes(answer):
    return [(each["name"], each["status"]) for each in answer["tool_calls"]]


def results(provider, prompt):
    return [said for role, said in provider.history(prompt) if role == "tool"]


def test_an_answer_streams_and_records_what_ran(api, provider, harness):
    gate, usage = Gate(), {"choices": [], "usage": tokens(12, 4)}
    frames = delta(reasoning_content="Hm."), *words("One"), gate, *words(" two.")
    prompt = provider.script(stream(*frames, after=[usage]))

    chat = api.start(prompt, harness=harness).streamed("One")
    gate.set()

    expected = {"status": "completed", "verdict": "answered", "harness": harness, "error": None}
    expected |= {"text": "One two.", "reasoning": "Hm.", "model": "scripted"}
    expected |= {"input_tokens": 12, "output_tokens": 4}
    answer = chat.settled().answer
    assert {name: answer[name] for name in expected} == expected
    headers = str(provider.requests(prompt)[0]["headers"])
    builtin = harness == "MeshWeaver"
    assert (SERVER_KEY in headers, key_of(api) in headers) == (builtin, not builtin)


def test_stop_keeps_the_text_and_releases_the_model(api, provider, harness, site):
    prompt, _ = provider.pauses()
    chat = api.start(prompt, harness=harness).streamed("First part.")

    chat.post("stop")

    answer = chat.settled().answer
    assert (answer["status"], answer["text"]) == ("cancelled", "First part.")
    provider.hung_up_on(prompt)
    until(lambda: left_nothing(site.env["MESH_DATA_DIR"]))
    assert chat.submit("Next", harness=harness).settled().answer["text"] == "echo: Next"


@pytest.mark.parametrize("name", ["length", "cut", "tool_silence", "overflow"])
def test_what_is_no_answer_is_an_error(api, harness, name):
    answer = api.ask(f"case={name}", harness=harness).answer

    assert (answer["status"], answer["harness"]) == ("error", harness)
    assert answer["text"] == CASES[name].expect.text
    assert answer["error"] and answer["verdict"] != "answered"


def test_another_try_doubles_no_text(api, provider, harness):
    prompt = provider.script(CASES["cut"].reply, saying("The roadmap is ready."))

    answer = api.ask(prompt, harness=harness).answer

    assert (answer["status"], answer["text"]) == ("completed", "The roadmap is ready.")


def test_tools_run_as_the_owner_and_land_on_the_cell(api, stranger, provider, harness):
    path, closed = f"{api.name}/Plan", stranger.write(f"{stranger.name}/Diary", "Not yours")
    create = {"path": path, "node_type": "Markdown", "content": {"text": "Ship it"}}
    both = (
        call(json.dumps(create), "create"),
        call(json.dumps({"path": closed}), "get", index=1, id="call_b"),
    )
    prompt = provider.script(stream(*both, finish="tool_calls"), saying("Done."))

    answer = api.ask(prompt, harness=harness).answer

    assert (answer["verdict"], answer["text"]) == ("answered", "Done.")
    assert outcomes(answer) == [("create", "success"), ("get", "failed")]
    node = api.get(f"/nodes/{path}").json()
    assert (node["content"], node["created_by"]) == ({"text": "Ship it"}, api.name)
    for got, shown in zip(results(provider, prompt), answer["tool_calls"], strict=True):
        assert shown["result"].removeprefix("Error: ") in got
    assert "Not yours" not in str(provider.requests(prompt))


@pytest.mark.parametrize("approved", [True, False])
def test_a_delete_waits_for_approval_with_no_process(api, provider, harness, site, approved):
    path = api.write(f"{api.name}/Plan")
    prompt = provider.script(calling("delete", path=path), saying("Noted."))
    chat = api.start(prompt, harness=harness)
    until(lambda: [("delete", "awaiting_approval")] in map(outcomes, chat.messages))
    until(lambda: left_nothing(site.env["MESH_DATA_DIR"]))
    assert api.can_read(path)

    ids = {"message_id": chat.answer["id"], "call_id": chat.answer["tool_calls"][0]["id"]}
    chat.post("approvals", **ids, approved=approved).raise_for_status()

    answer = chat.settled().answer
    assert (answer["verdict"], answer["text"], answer["harness"]) == ("answered", "Noted.", harness)
    assert api.can_read(path) != approved
    assert [role for role, _ in provider.history(prompt)] == ["user", "assistant", "tool"]


def test_a_delegated_task_comes_back_as_the_calls_result(api, provider, harness):
    task = provider.says("Forty-two.")
    prompt = provider.script(
        calling("delegate_to_agent", agent="Researcher", task=task), saying("It is 42.")
    )

    answer = api.ask(prompt, harness=harness).answer

    assert (answer["text"], outcomes(answer)) == ("It is 42.", [("delegate_to_agent", "success")])
    assert "Forty-two." in results(provider, prompt)[0]
    child = Chat(api, answer["tool_calls"][0]["delegation_path"]).answer
    assert (child["harness"], child["text"]) == (harness, "Forty-two.")


def test_a_message_sent_meanwhile_reaches_the_round(api, provider, harness):
    gate = Gate()
    looking = stream(*words("Wait."), gate, call("{}", "check_inbox"), finish="tool_calls")
    chat = api.start(provider.script(looking), harness=harness).streamed("Wait.")

    chat.submit(later := provider.says("Got it."), harness=harness)
    gate.set()

    assert chat.settled().answer["text"] == "Got it."
    assert [role for role, _ in provider.history(later)] == ["user", "assistant", "tool", "user"]


def test_history_is_the_threads_own_after_a_resubmit_and_a_delete(api, provider, harness):
    one, two, three, again = (f"{word} {api.name}" for word in ("One", "Two", "Three", "Again"))
    start = [("user", one), ("assistant", f"echo: {one}")]
    chat = api.ask(one, harness=harness).submit(two, harness=harness).settled()
    assert provider.history(two) == [*start, ("user", two)]

    chat.resubmit(chat.messages[2]["id"], text=again).settled()
    assert provider.history(again) == [*start, ("user", again)]
    assert chat.answer["harness"] == harness

    chat.delete_from(chat.messages[2]["id"]).submit(three, harness=harness).settled()
    assert provider.history(three) == [*start, ("user", three)]


def test_each_harness_sees_what_the_others_said_and_called(api, provider):
    set_up(api, *ALL)
    path = api.write(f"{api.name}/Plan", "Ship it")
    chat, roles = api.ask("Hello"), ["user", "assistant"]

    for harness in [*ALL, *ALL[::-1]]:
        prompt = provider.script(calling("get", path=path), saying(f"Read by {harness}."))
        answer = chat.submit(prompt, harness=harness).settled().answer

        assert (answer["harness"], answer["verdict"]) == (harness, "answered")
        roles += ["user", "assistant", "tool", "assistant"]
        assert [role for role, _ in provider.history(prompt)] == roles[:-1]
        assert all("Ship it" in result for result in results(provider, prompt))


def test_after_a_kill_each_goes_on_from_its_last_step(own_site, provider, env):
    site, api = own_site(**env)
    set_up(api, *ALL)
    data, chats = site.env["MESH_DATA_DIR"], {}
    for harness in ALL:
        create = calling("create", path=f"{api.name}/{harness}", node_type="Folder", content={})
        prompt = provider.script(create, stream(*words("Half"), Gate()), saying("Whole."))
        chats[prompt] = api.start(prompt, harness=harness).streamed("Half")
    assert len(programs(data)) == 2

    (worker,) = site.workers
    worker.stop(signal.SIGKILL)  # The server alone, not its group of processes.
    until(lambda: left_nothing(data))
    worker.start()
    site.wait_for(worker)

    for harness, (prompt, chat) in zip(ALL, chats.items(), strict=True):
        _, answer = chat.settled().messages
        assert (answer["harness"], answer["verdict"]) == (harness, "answered")
        assert (answer["text"], outcomes(answer)) == ("Whole.", [("create", "success")])
        assert [role for role, _ in provider.history(prompt)] == ["user", "assistant", "tool"]


def test_a_time_out_ends_each_and_leaves_no_process(own_site, provider, env):
    site, api = own_site(**env, MESH_ROUND_SECONDS="8")
    set_up(api, *ALL)

    chats = [api.start(provider.pauses()[0], harness=harness) for harness in ALL]

    until(lambda: len(programs(site.env["MESH_DATA_DIR"])) == 2)
    assert [chat.settled().answer["status"] for chat in chats] == ["error"] * 3
    until(lambda: left_nothing(site.env["MESH_DATA_DIR"]))
