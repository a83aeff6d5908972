"""The speed targets, each judged within one run."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bench.load.report import LABELS, Result, combined, number

EMBEDDED, CLUSTER = "MeshThreads embedded", "MeshThreads cluster"
CHAINLIT, OPEN_WEBUI = ("Chainlit",), ("Open WebUI",)
PEERS = CHAINLIT + OPEN_WEBUI
CPU, FIRST, WIRE = "cpu_ms_per_1000_tokens", "first_token_p50_ms", "wire_bytes_per_answer_byte"


class Goal(NamedTuple):
    scenario: str
    figure: str
    most: float  # Times the best of `peers`, if there are any.
    peers: tuple[str, ...] = PEERS
    ours: str = EMBEDDED


GOALS = [
    *(Goal(scenario, CPU, 1 / 2) for scenario in ("single", "crowd 50", "long")),
    *(Goal(f"crowd {users}", FIRST, 1 / 2) for users in (25, 50, 100)),
    Goal("single", FIRST, 1 / 2, OPEN_WEBUI),
    Goal("short", "cpu_ms_per_round", 1 / 6, OPEN_WEBUI),
    *(Goal(scenario, WIRE, 1 / 2) for scenario in ("single", "crowd 50", "long")),
    Goal("crowd 100", "failed_rounds", 0, ()),
    Goal("crowd 100", "lag_p95_ms", 250, ()),
    Goal("crowd 50", "peak_rss_mib", 1 / 4, OPEN_WEBUI),
    Goal("start-up", "startup_s", 1 / 4, OPEN_WEBUI),
    Goal("crowd 50", CPU, 1, CHAINLIT, CLUSTER),
]


def verdicts(results: Sequence[Result]) -> Iterator[tuple[str, bool]]:
    """A table's row for each goal that the run has the figures for, and whether it is met."""
    labels = {result.target for result in results}
    for goal in GOALS:
        found = [
            combined(results, label, goal.scenario, goal.figure)
            for name in (goal.ours, *goal.peers)
            for label in labels
            if label.startswith(name)
        ]
        figures = [figure for figure in found if figure is not None]
        if len(figures) == 1 + len(goal.peers):
            ours, most = figures[0], goal.most * min(figures[1:], default=1)
            what = f"{goal.scenario}{', cluster' * (goal.ours == CLUSTER)}: {LABELS[goal.figure]}"
            verdict = "met" if ours <= most else "**missed**"
            yield f"| {what} | {number(ours)} | {number(most)} | {verdict} |", ours <= most
