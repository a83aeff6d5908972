"""The chaos run's zeros mean something only if its judge can count higher."""

import math
from collections import Counter
from itertools import count

import pytest

from bench.chaos.answers import answer_to
from bench.chaos.judge import Breach, breaches, of_thread
from bench.chaos.records import Family, Record
from bench.chaos.report import report
from bench.chaos.run import Run


def prompt_for(*tools, cuts=0):
    for prompt in map("Folder {}".format, count()):
        answer = answer_to(prompt, 1)
        if (tuple(call.name for call in answer.calls), answer.cuts) == (tools, cuts):
            return prompt


PLAIN, CUT, CUT_ONCE = prompt_for(), prompt_for(cuts=math.inf), prompt_for(cuts=1)
TOOL, INBOX = prompt_for("edit_content"), prompt_for("edit_content", "check_inbox")
TEXT = answer_to(PLAIN, 1).text
IDLE = {"status": "idle", "pending": [], "parent": None, "path": "top"}


def calls(prompt, **fields):
    made = {"status": "success", "result": "", "delegation_path": None} | fields
    return [call._asdict() | made for call in answer_to(prompt, 1).calls]


def question(text=PLAIN, **fields):
    return {
        "id": "q",
        "role": "user",
        "status": "completed",
        "text": text,
        "tool_calls": [],
    } | fields


def answer(prompt=PLAIN, **fields):
    cell = {"id": "a", "role": "assistant", "status": "completed", "error": None}
    return cell | {"text": answer_to(prompt, 1).text, "tool_calls": calls(prompt)} | fields


def judged(*messages, acknowledged=(), view=None, **thread):
    record = Record([*acknowledged], IDLE | thread, [*messages], view)
    return {kind for kind, _ in of_thread(record)}


def test_honest_endings_pass():
    assert not judged(question(), answer(), acknowledged=[PLAIN])
    assert not judged(question(TOOL), answer(TOOL))
    assert not judged(question(CUT_ONCE), answer(CUT_ONCE))
    assert not judged(question(), answer(status="cancelled", text=TEXT[:5]), status="cancelled")
    assert not judged(question(CUT), answer(CUT, status="error", error="The stream was cut."))


def test_a_missing_message_is_lost():
    assert judged(question(), answer(), acknowledged=[PLAIN, "gone"]) == {Breach.LOST}


@pytest.mark.parametrize(
    "messages",
    [
        [question(), question(), answer(status="cancelled", text="")],
        [question(), answer(), answer()],
        [question(), answer(status="cancelled", text=TEXT[:9] + TEXT)],
        [question(TOOL), answer(TOOL, status="cancelled", tool_calls=calls(TOOL) * 2)],
    ],
)
def test_a_repeated_cell_word_or_call_is_doubled(messages):
    assert judged(*messages) == {Breach.DOUBLED}


def test_unfinished_work_is_wedged():
    assert judged(question(), answer(), status="executing") == {Breach.WEDGED}
    assert judged(question(), answer(), pending=[question("b", status="queued")]) == {Breach.WEDGED}
    assert judged(question(), answer(status="streaming")) == {Breach.WEDGED}
    assert judged(question(), answer(status="error")) == {Breach.WEDGED}
    assert judged(question()) == {Breach.WEDGED}


@pytest.mark.parametrize(
    "messages",
    [
        [question(), answer(text=TEXT[:-1])],
        [question(CUT), answer(CUT)],
        [question(TOOL), answer(TOOL, tool_calls=calls(TOOL, status="cancelled"))],
    ],
)
def test_success_without_the_whole_answer_is_false(messages):
    assert judged(*messages) == {Breach.FALSE_COMPLETED}


def test_a_viewer_must_hold_what_is_stored():
    def view(cell):
        return {"status": "idle", "path": "top", "messages": {"q": question(), "a": cell}}

    assert not judged(question(), answer(), view=view(answer()))
    assert judged(question(), answer(), view=view(answer(text=TEXT * 2))) == {Breach.STALE_VIEW}
    assert judged(question(), answer(), view={}) == {Breach.STALE_VIEW}


def test_only_new_messages_end_an_answer_at_the_inbox():
    def split(result):
        text = "".join(answer_to(INBOX, 1).steps[0].words)
        first = answer(INBOX, text=text, tool_calls=calls(INBOX, result=result))
        return question(INBOX), first, question(), answer(status="cancelled", text="")

    assert not judged(*split("New messages: 1. They follow."))
    assert judged(*split("No new messages.")) == {Breach.FALSE_COMPLETED}


def family_judged(prompt, made, *children, marks=(), version=None, ended="completed", **more):
    top = Record([], IDLE, [question(prompt), answer(prompt, tool_calls=made, status=ended)])
    text = "".join(f"{mark} " for mark in marks) + "$"
    ledger = {"content": {"text": text}, "version": version or len(marks) + 1}
    return {kind for kind, _ in breaches(Family([top, *children], ledger, **more))}


def marks_of(prompt):
    edits = [call for call in calls(prompt) if call["name"] == "edit_content"]
    return [call["arguments"]["new_text"].split()[0] for call in edits]


@pytest.mark.parametrize(
    ("status", "times", "version", "found"),
    [
        ("success", 1, 2, set()),
        ("failed", 0, 1, set()),
        ("success", 2, 3, {Breach.DOUBLED_EFFECT}),
        ("success", 1, 3, {Breach.DOUBLED_EFFECT}),
        ("success", 0, 1, {Breach.LOST_EFFECT}),
        ("failed", 1, 2, {Breach.LOST_EFFECT}),
    ],
)
def test_an_edit_happens_once_and_only_if_its_call_succeeded(status, times, version, found):
    made, marks = calls(TOOL, status=status), marks_of(TOOL) * times

    assert family_judged(TOOL, made, marks=marks, version=version) == found


@pytest.mark.parametrize(
    ("status", "live", "binned", "approved", "found"),
    [
        ("success", 0, 1, True, set()),
        ("failed", 1, 0, False, set()),
        ("success", 0, 1, False, {Breach.UNAPPROVED}),
        ("success", 1, 0, True, {Breach.LOST_EFFECT}),
        ("failed", 1, 0, True, {Breach.LOST_EFFECT}),
        ("success", 1, 1, True, {Breach.DOUBLED_EFFECT}),
    ],
)
def test_a_deletion_follows_its_approval(status, live, binned, approved, found):
    prompt = prompt_for("edit_content", "create", "delete")
    *_, deletion = made = calls(prompt)
    deletion["status"], path = status, deletion["arguments"]["path"]
    places = {"documents": Counter([path] * live), "binned": Counter([path] * binned)}
    yes = {path} if approved else set()

    assert family_judged(prompt, made, marks=marks_of(prompt), approved=yes, **places) == found


def delegating():
    """A prompt whose first call has a task that needs no tool."""
    for prompt in map("Folder {}".format, count()):
        made = calls(prompt, status="failed")
        task = made and made[0]["arguments"].get("task")
        if task and not (calls(task) or answer_to(task, 1).cuts or answer_to(prompt, 1).cuts):
            return prompt, task


PARENT, TASK = delegating()


def child(path="child", running=False, **fields):
    thread = IDLE | {"path": path, "parent": "top", "status": "executing" if running else "idle"}
    return Record([], thread, [question(TASK), answer(TASK, **fields)])


def delegated(status, *children, result=None, **more):
    first, *others = calls(PARENT, status="failed")
    result = result or answer_to(TASK, 1).text.strip()
    first |= {"status": status, "delegation_path": "child", "result": result}
    return family_judged(PARENT, [first, *others], *children, **more)


def test_a_call_tells_how_its_one_child_ended():
    failed = child(status="error", error="The stream was cut.")

    assert not delegated("success", child())
    assert not delegated("failed", failed)
    assert delegated("success", child(), child("twin")) == {Breach.DOUBLED_CHILD}
    assert delegated("success", failed) == {Breach.FALSE_SUCCESS}
    assert delegated("success", child(), result="Another’s") == {Breach.FALSE_SUCCESS}
    assert delegated("failed", child()) == {Breach.LOST_EFFECT}


def test_parent_and_child_end_together():
    running = child(running=True, status="streaming")

    assert Breach.WEDGED_PARENT in delegated("running", child(), ended="streaming")
    assert Breach.WEDGED_PARENT not in delegated("running", running, ended="streaming")
    assert Breach.ORPHAN in delegated("cancelled", running, ended="cancelled")
    assert delegated("cancelled", child(), ended="cancelled", outlived=["child"]) == {Breach.ORPHAN}


def test_a_run_that_tried_nothing_fails(capsys):
    top = Record([PLAIN], IDLE, [question(), answer()])
    quiet = Family([top], {"content": {"text": "$"}, "version": 1})

    assert not report(Run(Counter(), 0, [quiet], [], 0, 0, 0, ""))
    assert "succeeded, approvals decided" in (why := capsys.readouterr().err)
    assert "children, grandchildren" in why
