from collections import Counter

import pytest

from bench.soak.judge import Run, faults

MINUTES = range(30)


def run(gauge, values, at_rest=0, **more):
    return Run({gauge: 0}, [{gauge: value} for value in values], {gauge: at_rest}, **more)


@pytest.mark.parametrize(
    "values",
    [
        [150 + 10 * min(minute, 9) for minute in MINUTES],  # It warms up.
        [400 if minute == 27 else 150 for minute in MINUTES],
    ],
)
def test_what_levels_off_passes(values):
    assert faults(run("memory, MiB: web", values, at_rest=values[-1])) == []


def test_a_steady_leak_fails():
    leaking = run("memory, MiB: web", [150 + 0.6 * minute for minute in MINUTES])

    assert faults(leaking) == ["Still growing: memory, MiB: web"]


def test_one_row_that_stays_fails_unless_its_table_keeps_rows():
    assert faults(run("rows: threads_chunk", [40] * 30, 1)) == ["Left over: rows: threads_chunk"]
    assert faults(run("rows: threads_import", [10 * minute for minute in MINUTES], 300)) == []


def test_a_load_that_did_not_go_as_planned_fails():
    logs = "Traceback of KeyError"
    broken = run("threads", [9] * 30, done=Counter(mcp=0), failed=Counter(chat=2), logs=logs)

    assert faults(broken) == [
        "Failed 2 times: chat",
        "Never done: mcp",
        "Tracebacks in the site's logs: 1",
    ]
