"""The chaos run's zeros mean something only if its judge can count higher."""

from itertools import count

import pytest

from bench.chaos.answers import answer_to
from bench.chaos.judge import Breach, Record, breaches


def prompt_for(*, tool=False, cut=False):
    for prompt in map(str, count()):
        answer = answer_to(prompt, 1)
        if (bool(answer.before_call), answer.cut) == (tool, cut):
            return prompt


PLAIN, TOOL, CUT = prompt_for(), prompt_for(tool=True), prompt_for(cut=True)
TEXT = answer_to(PLAIN, 1).text
RETURNED = {"status": "failed"}


def question(text=PLAIN, **fields):
    return {"id": "q", "role": "user", "status": "completed", "text": text} | fields


def answer(prompt=PLAIN, **fields):
    cell = {"id": "a", "role": "assistant", "status": "completed", "error": None, "tool_calls": []}
    return cell | {"text": answer_to(prompt, 1).text} | fields


def judged(*messages, acknowledged=(), view=None, **thread):
    record = Record([*acknowledged], {"status": "idle", "pending": []} | thread, [*messages], view)
    return {kind for kind, _ in breaches(record)}


def test_honest_endings_pass():
    assert not judged(question(), answer(), acknowledged=[PLAIN])
    assert not judged(question(TOOL), answer(TOOL, tool_calls=[RETURNED]))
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
        [question(TOOL), answer(TOOL, status="cancelled", tool_calls=[RETURNED, RETURNED])],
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
        [question(TOOL), answer(TOOL, tool_calls=[{"status": "pending"}])],
    ],
)
def test_success_without_the_whole_answer_is_false(messages):
    assert judged(*messages) == {Breach.FALSE_COMPLETED}


def test_a_viewer_must_hold_what_is_stored():
    def view(cell):
        return {"status": "idle", "messages": {"q": question(), "a": cell}}

    assert not judged(question(), answer(), view=view(answer()))
    assert judged(question(), answer(), view=view(answer(text=TEXT * 2))) == {Breach.STALE_VIEW}
    assert judged(question(), answer(), view={}) == {Breach.STALE_VIEW}
