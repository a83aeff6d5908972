"""The real runtimes, as the engine sees them, against the stand-in provider."""

import asyncio
import base64
import io
import json
import os
from contextlib import aclosing
from dataclasses import replace

import pytest
from PIL import Image as Picture

from bench.rig.processes import free_port, until
from bench.rig.runtimes import pointed_at
from harnesses import catalog
from harnesses.contract import (
    End,
    Fault,
    Image,
    Reasoning,
    Retract,
    Step,
    Task,
    Text,
    Tool,
    ToolCall,
    ToolResult,
    Turn,
    Usage,
)
from harnesses.diagnoses import diagnosis
from harnesses.providers.tidying import tool_name
from harnesses.runtimes import base, logins
from nodes.live import runtime
from tests.harnesses.runtimes import RUNTIMES, homes, left_nothing, programs
from tests.providers.director import text_of
from tests.providers.scripted import (
    CASES,
    SLOW_DOWN,
    WRONG_KEY,
    Reply,
    call,
    delta,
    refusal,
    stream,
    tokens,
    words,
)

KEY = "sk-dummy-alice"
SEARCH = Tool("search", "Finds.", {"type": "object", "properties": {"query": {"type": "string"}}})
FOUND = ToolResult(True, "Found it.")


def picture(colour):
    Picture.new("RGB", (64, 64), colour).save(file := io.BytesIO(), "PNG")
    return Image("image/png", base64.b64encode(file.getvalue()).decode())


class Runs:
    def __init__(self, harness, user):
        self.harness, self.user = harness, user

    def start(self, history, results=(FOUND, FOUND), **fields):
        """Returns the run's future, and the list that its events go to."""
        history = [Turn("user", history)] if isinstance(history, str) else history
        task = replace(Task(self.user.pk, "Be brief.", history, [SEARCH]), **fields)
        seen = []

        async def run():
            async with aclosing(self.harness.run(task)) as events:
                async for event in events:
                    seen.append(event)
                    if isinstance(event, Step):
                        event.results.extend(results[: len(event.calls)])

        return asyncio.run_coroutine_threadsafe(run(), runtime.loop()), seen

    def __call__(self, history, **options):
        future, seen = self.start(history, **options)
        try:
            future.result(40)
        finally:
            future.cancel()
        return seen


@pytest.fixture(params=RUNTIMES)
def run(request, alice, provider, settings, tmp_path, monkeypatch):
    for name, value in (pointed_at(provider.anthropic_url) | {"MESH_DATA_DIR": tmp_path}).items():
        setattr(settings, name, value)
    monkeypatch.setattr(base, "RETRY_SECONDS", (0, 0))
    harness = catalog.find(request.param)
    logins.log_in(alice.pk, harness, KEY)
    yield Runs(harness, alice)
    until(lambda: left_nothing(tmp_path))


def text(events, kind=Text):
    """A `Retract` counts once something has taken the text's place."""
    last = max((n for n, e in enumerate(events) if isinstance(e, Text | Reasoning)), default=0)
    start = max((n for n, event in enumerate(events[:last]) if event == Retract()), default=0)
    return "".join(event.text for event in events[start:] if isinstance(event, kind))


def steps(events):
    return [event for event in events if isinstance(event, Step)]


def sent(provider):
    return json.dumps(provider.received[-1]["body"])


def test_it_reports_text_reasoning_the_real_model_and_usage(run, provider):
    usage = tokens(120, 7) | {"prompt_tokens_details": {"cached_tokens": 100}}
    frames = delta(reasoning_content="Hm."), *words("It is so.")
    prompt = provider.script(stream(*frames, after=[{"choices": [], "usage": usage}]))

    events = run(prompt, effort="high", model="not-its-own")

    assert (text(events), text(events, Reasoning), events[-1]) == ("It is so.", "Hm.", End())
    (counted,) = [e for e in events if isinstance(e, Usage) and e.input_tokens]
    assert (counted.input_tokens, counted.output_tokens, counted.cache_read_tokens) == (120, 7, 100)
    assert [e.model for e in events if isinstance(e, Usage)][-1] == "scripted"
    (request,) = provider.requests(prompt)
    body = request["body"]
    assert (body.get("reasoning_effort") or body["output_config"]["effort"]) == "high"
    assert body["model"] != "not-its-own"
    assert any(value.endswith(KEY) for value in request["headers"].values())


@pytest.mark.parametrize("run", [RUNTIMES[-1]], indirect=True)
def test_copilots_name_for_the_model_counts_though_it_comes_after_the_end(run, monkeypatch):
    from copilot import CopilotClient, session_events

    resume, held, ended = CopilotClient.resume_session, [], []

    def resume_reordered(client, session_id, on_event, **options):
        def reorder(event):
            if isinstance(event.data, session_events.SessionIdleData):
                ended.append(event)
            is_raw = isinstance(event.data, session_events.RawSessionEventData)
            (held.append if is_raw else on_event)(event)
            while ended and held:
                on_event(held.pop(0))

        return resume(client, session_id, on_event=reorder, **options)

    monkeypatch.setattr(CopilotClient, "resume_session", resume_reordered)

    *_, named, end = (event for event in run("Hi") if isinstance(event, Usage | End))

    assert (named.model, end) == ("scripted", End())


def test_parallel_calls_get_their_own_results_whole(run, provider):
    calls = call('{"query": "a"}'), call('{"query": 5}', index=1, id="call_b")
    prompt = provider.script(stream(*calls, finish="tool_calls"), stream(*words("Done.")))
    long = "word " * 60_000 + "end"
    red = picture("red")

    events = run(prompt, results=[ToolResult(True, long, [red]), ToolResult(False, "Refused.")])

    (step,) = steps(events)
    assert [json.loads(c.arguments) for c in step.calls] == [{"query": "a"}, {"query": 5}]
    first, second = [text_of(m) for m in provider.received[-1]["messages"] if m["role"] == "tool"]
    assert (long in first, second) == (True, "Refused.")
    assert red.base64 in sent(provider)
    assert ('"is_error": true' in sent(provider)) == (run.harness.id == "ClaudeCode")
    assert events[-1] == End()


@pytest.mark.parametrize("directive", ['name=search args={"query": "ro', "name=bash args={}"])
def test_a_call_that_the_runtime_refuses_itself_is_still_reported_as_written(run, directive):
    events = run(f"case=tool {directive}")

    assert [f"name={c.name} args={c.arguments}" for c in steps(events)[0].calls] == [directive]
    assert events[-1] == End()


def test_every_image_and_all_of_a_description_reach_the_model(run, provider):
    *shown, failed = map(picture, ["red", "green", "blue", "black"])
    prompt = provider.script(stream(call(), finish="tool_calls"), stream(*words("Done.")))
    wordy = replace(SEARCH, description="Finds. " * 1000 + "That is all.")

    events = run(
        [Turn("user", prompt, images=shown)],
        tools=[wordy],
        results=[ToolResult(False, "Error.", [failed])],
    )

    seen = [image.base64 in sent(provider) for image in [*shown, failed]]
    assert (seen, wordy.description in sent(provider), events[-1]) == ([True] * 4, True, End())


def test_a_tool_keeps_a_name_that_no_provider_takes(run):
    odd = replace(SEARCH, name="wiki.search pages")

    events = run(f"case=tool name={tool_name(odd.name)} args={{}}", tools=[odd])

    assert (steps(events)[0].calls[0].name, text(events)) == (odd.name, "result: Found it.")


def test_it_goes_on_from_a_step_of_another_harness(run, provider):
    prompt, red, blue = provider.says("Both are in."), picture("red"), picture("blue")
    odd = ToolCall("functions.search:0", "search", '{"broken')
    history = [
        Turn("user", "Look.", images=[red]),
        Turn("assistant", "A square."),
        Turn("user", prompt),
        Turn("assistant", "", [(odd, ToolResult(False, "Bad JSON."))], memo={"other": 1}),
        Turn("assistant", "Again.", [(odd, FOUND), (odd, ToolResult(True, "Seen.", [blue]))]),
    ]

    events = run(history)

    assert events[-1] == End()
    messages = provider.received[-1]["messages"][1:9]  # Copilot shows a result's image after it.
    assert [(m["role"], text_of(m).partition("\n")[0]) for m in messages] == [
        ("user", "Look."),
        ("assistant", "A square."),
        ("user", prompt),
        ("assistant", ""),
        ("tool", "Bad JSON."),
        ("assistant", "Again."),
        ("tool", "Found it."),
        ("tool", "Seen."),
    ]
    assert red.base64 in sent(provider) and blue.base64 in sent(provider)


@pytest.mark.parametrize("run", ["ClaudeCode"], indirect=True)  # Copilot drops it on resuming.
def test_reasoning_goes_back_with_its_step_in_a_later_run(run, provider, settings):
    settings.MESH_CLAUDE_CODE_MODEL = "scripted"  # Thoughts go back only to their own model.
    thinking = stream(delta(reasoning_content="Look it up."), call(), finish="tool_calls")
    prompt = provider.script(thinking, stream(*words("Done.")))
    (step,) = steps(run(prompt))

    turn = Turn("assistant", "", [(step.calls[0], FOUND)], memo=json.loads(json.dumps(step.memo)))
    events = run([Turn("user", prompt), turn])

    assert events[-1] == End()
    assert "Look it up." in sent(provider)


def test_a_question_after_a_stopped_round_follows_its_results(run, provider):
    prompt = provider.says("Yes.")
    step = Turn("assistant", "", [(ToolCall("a", "search", "{}"), FOUND)])

    events = run([Turn("user", "Find it."), step, Turn("user", "Stop."), Turn("user", prompt)])

    assert text(events) == "Yes."
    said = [said for _, said in provider.history(prompt)]
    assert "|".join(said).replace("\n", "|") == f"Find it.||Found it.|Stop.|{prompt}"


@pytest.mark.parametrize("rounds", [12, 100])
def test_a_long_history_is_sent_whole_or_refused(run, provider, rounds):
    history, prompt = [], provider.says("Yes.")
    for number in range(rounds):
        page = ToolResult(True, f"{'word ' * 4000}page {number}.")
        step = Turn("assistant", "", [(ToolCall(f"c{number}", "search", "{}"), page)])
        history += [Turn("user", f"Question {number}"), step, Turn("assistant", "Read.")]

    end = run([*history, Turn("user", prompt)])[-1]

    if end.fault:
        assert (end.fault, rounds) == (Fault.CONTEXT_TOO_LONG, 100)
    else:
        pages = [said for role, said in provider.history(prompt) if role == "tool"]
        assert pages == [turn.calls[0][1].text for turn in history if turn.calls]


def test_it_has_nothing_of_the_server(run, provider, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "server-secret")
    monkeypatch.setenv("OPENAI_API_KEY", "server-secret")
    for name in ("CLAUDE.md", "AGENTS.md", "notes.txt"):
        (tmp_path / name).write_text("server-secret")
    prompt, gate = provider.pauses()
    said = f"/clear @{tmp_path}/notes.txt {prompt}"
    own = [replace(SEARCH, name=name) for name in ("create", "edit")]

    future, events = run.start(
        [Turn("user", said), Turn("assistant", "?"), Turn("user", said)], tools=own
    )
    until(lambda: text(events))
    (program,), (home,) = programs(tmp_path), homes(tmp_path)
    environment, command = program.environ(), " ".join(program.cmdline())
    private = home.stat().st_mode & 0o777 == 0o700
    gate.set()
    future.result(30)

    assert (environment["HOME"], private) == (str(home), True)
    assert not any(name.startswith(("MESH_", "DJANGO_", "PYTEST_")) for name in environment)
    assert "server-secret" not in f"{environment} {provider.received[-1]}"
    assert KEY not in command and "Be brief." not in command
    assert provider.history(prompt) == [("user", said), ("assistant", "?"), ("user", said)]
    offered = [tool.get("function", tool) for tool in provider.received[-1]["body"]["tools"]]
    assert {t["name"]: t["description"] for t in offered} == {"create": "Finds.", "edit": "Finds."}


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (CASES["length"].reply, Fault.TOKEN_LIMIT),
        (stream(call('{"query": "ro'), finish="length"), Fault.TOKEN_LIMIT),
        (stream(*words("The roadmap is"), finish="content_filter"), Fault.FILTERED),
        (stream(*words("The roadmap is"), finish="tool_calls"), Fault.UNFINISHED),
        (CASES["cut"].reply, Fault.CUT_STREAM),
        (CASES["dropped"].reply, Fault.CUT_STREAM),
        (Reply([call(), call(index=1, id="call_b")], end="drop"), Fault.CUT_STREAM),
        (CASES["stream_error"].reply, (Fault.STREAM_ERROR, Fault.CUT_STREAM)),
        (CASES["empty"].reply, (Fault.EMPTY_STREAM, Fault.UNREACHABLE)),
        (CASES["overflow"].reply, Fault.CONTEXT_TOO_LONG),
        (CASES["html_502"].reply, Fault.UNAVAILABLE),
        (refusal(402, "billing", f"No credit for {KEY}."), Fault.NO_CREDIT),
        (refusal(404, "model_not_found", "No such model."), Fault.MODEL_MISSING),
        (Reply(body=SLOW_DOWN, status=429, headers={"Retry-After": "120"}), Fault.RATE_LIMIT),
    ],
    ids=lambda value: "" if isinstance(value, Reply) else str(value),
)
def test_a_failure_is_named_and_never_passes_as_an_answer(run, provider, reply, fault):
    events = run(provider.script(reply))

    assert events[-1].fault in (fault if isinstance(fault, tuple) else [fault])
    assert text(events) == ("The roadmap is" if "roadmap'" in str(reply.frames) else "")
    assert not steps(events)
    assert KEY not in events[-1].detail


def test_a_broken_stream_is_tried_again_from_its_last_step(run, provider):
    first = stream(*words("Looking."), call(), finish="tool_calls")
    prompt = provider.script(first, CASES["cut"].reply, stream(*words("Whole.")))

    events = run(prompt)

    assert (text(events), len(steps(events)), events[-1]) == ("Whole.", 1, End())
    assert provider.history(prompt)[1:] == [("assistant", "Looking."), ("tool", "Found it.")]


def test_a_short_rate_limit_is_waited_out(run):
    assert text(run(f"case=rate_limit {run.harness.id}")) == "The roadmap is ready."


def test_a_provider_that_is_down_is_named(run, settings):
    settings.MESH_CLAUDE_CODE_URL = settings.MESH_COPILOT_URL = f"http://127.0.0.1:{free_port()}"

    assert run("Hello")[-1].fault == Fault.UNREACHABLE


def test_a_missing_or_wrong_key_asks_for_a_login(run, alice):
    logins.log_in(alice.pk, run.harness, WRONG_KEY)
    end = run("Hello")[-1]
    assert (end.fault, "/login to replace" in diagnosis(end)) == (Fault.BAD_LOGIN, True)

    logins.log_out(alice.pk, run.harness)
    assert run("Hello") == [End(Fault.NO_LOGIN)]


def test_a_runtime_that_dies_is_no_answer(run, provider, tmp_path):
    future, events = run.start(provider.pauses()[0])
    until(lambda: text(events))

    programs(tmp_path)[0].kill()

    future.result(30)
    assert events[-1].fault == Fault.RUNTIME_DIED


def test_closing_a_run_at_any_moment_leaves_nothing(run, provider, tmp_path):
    prompt, _ = provider.pauses()
    for reached in (lambda: True, lambda: homes(tmp_path), lambda: programs(tmp_path)):
        future, _ = run.start(prompt)
        until(reached)
        future.cancel()
        until(lambda: left_nothing(tmp_path))

    assert text(run("Hello")) == "echo: Hello"


def test_runs_past_the_cap_wait_and_show_that_they_live(run, provider, settings, tmp_path):
    prompt, gate = provider.pauses()
    running = [run.start(prompt) for _ in range(settings.MESH_MAX_RUNTIMES)]
    until(lambda: all(text(events) for _, events in running))

    (gives_up, _), (waits, events) = run.start("Never"), run.start("Hello")
    until(lambda: events)

    assert len(programs(tmp_path)) == settings.MESH_MAX_RUNTIMES
    gives_up.cancel()
    running[0][0].cancel()
    waits.result(30)
    assert text(events) == "echo: Hello"
    gate.set()


def test_titles_leave_slots_for_answers(run, provider, settings):
    prompt, _ = provider.pauses()
    titles = [run.start(prompt, is_aside=True) for _ in range(settings.MESH_MAX_RUNTIMES)]
    until(lambda: any(text(events) for _, events in titles))

    assert text(run("Hello")) == "echo: Hello"
    assert len(provider.requests(prompt)) == 1
    for future, _ in titles:
        future.cancel()


def test_a_home_that_a_power_cut_left_is_removed(run, tmp_path):
    (stale := tmp_path / "runtimes" / "1-stale").mkdir(parents=True)
    os.mkfifo(stale / "lifeline")

    run("Hello")

    assert not stale.exists()
