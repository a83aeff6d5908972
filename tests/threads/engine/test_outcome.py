"""The pure part of an ending, as tables."""

from types import SimpleNamespace

import pytest

from threads.engine.outcome import classify, diagnosis
from threads.summaries import split_summary, summary_of


def call(status, text_end=0, name="search"):
    return SimpleNamespace(name=name, status=status, text_end=text_end)


@pytest.mark.parametrize(
    ("text", "calls", "verdict", "statuses"),
    [
        ("Yes.", [], "answered", []),
        ("Error: is what it printed.", [], "answered", []),
        ("", [], "no_output", []),
        (" \n", [], "no_output", []),
        ("Yes.", [call("success")], "answered", ["success"]),
        ("It failed.", [call("failed")], "answered", ["failed"]),
        ("It was refused.", [call("cancelled")], "answered", ["cancelled"]),
        ("", [call("success")], "no_final_answer", ["success"]),
        ("Looking. \n", [call("success", 8)], "no_final_answer", ["success"]),
        (
            "A. B.",
            [call("success", 2), call("failed", 5)],
            "no_final_answer",
            ["success", "failed"],
        ),
        ("", [call("pending")], "tool_call_unfinished", ["failed"]),
        (
            "Done!",
            [call("success"), call("pending")],
            "tool_call_unfinished",
            ["success", "failed"],
        ),
        ("Done!", [call("running")], "tool_call_unfinished", ["running"]),
        ("Done!", [call("awaiting_approval")], "tool_call_unfinished", ["awaiting_approval"]),
    ],
)
def test_the_verdict_and_the_calls_restamped(text, calls, verdict, statuses):
    conclusion = classify(text, calls)

    assert (conclusion.verdict, conclusion.statuses) == (verdict, statuses)
    assert bool(diagnosis(conclusion)) is (verdict != "answered")


def test_the_diagnosis_counts_and_names_the_unfinished_calls():
    calls = [call("pending", name="get"), call("success"), call("running", name="delegate")]

    assert diagnosis(classify("", calls)) == "2 tool calls did not return: get, delegate."


@pytest.mark.parametrize(
    ("status", "text", "summary"),
    [
        ("completed", "All of it.", "All of it."),
        ("completed", "Long.\n<summary> Short. </summary>\n", "Short."),
        ("completed", "Long.\n<summary></summary>", "Long.\n<summary></summary>"),
        ("completed", "Use <summary>a</summary> in HTML.", "Use <summary>a</summary> in HTML."),
        ("cancelled", "Partial", "Partial"),
        ("cancelled", " ", "Stopped before any answer."),
        ("error", "Long.\n<summary>All is well.</summary>", "Error: It broke."),
    ],
)
def test_the_summary(status, text, summary):
    assert summary_of(status, text, "It broke.") == summary


@pytest.mark.parametrize(
    ("text", "streaming", "shown"),
    [
        ("Long.\n<summary>Short.</summary>", False, "Long.\n"),
        ("Long.\n<summary>Sho", True, "Long.\n"),
        ("Long.\n<summary>Sho", False, "Long.\n<summary>Sho"),
        ("The <summary> tag", True, "The <summary> tag"),
        ("<summary>Only this.</summary>", False, "<summary>Only this.</summary>"),
    ],
)
def test_only_a_closing_summary_block_is_hidden(text, streaming, shown):
    assert split_summary(text, streaming=streaming)[0] == shown
