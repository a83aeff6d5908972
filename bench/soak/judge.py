"""Whether a run levelled off.

Its first third is warm-up. A gauge fails if its median over the last third is above its median over
the second by more than its allowance. That finds a steady leak. A rare one shows once the users
have left: what exists only for them must then be back to what it was before they came.
"""

from collections import Counter
from dataclasses import dataclass, field
from statistics import median

from bench.soak.gauges import Sample

ALLOWANCES = {
    "memory, MiB": 5,
    "WAL, MiB": 2,
    "open files and sockets": 10,
    "clients": 10,
    "threads": 4,
    "children": 1,
    "zombies": 0,
    "temporary files": 2,
    "database connections": 4,
    "Redis connections": 4,
    "Redis keys": 2,
    "Redis channels": 20,
    "rows": 50,
}
RETURNING = ("clients", "children", "zombies", "temporary files", "Redis channels", "rows")
# Rows that outlive a run by design. The tests show that those with a term are swept.
KEPT = {
    "rows: meshsite_pulse": "beat's one",
    "rows: meshsite_tally": "one for each series of a metric",
    "rows: harnesses_provider": "the one provider",
    "rows: nodes_blob": "up to an hour",
    "rows: meshsite_attempt": "up to an hour",
    "rows: threads_import": "30 days",
    "rows: threads_spending": "one for each user, model and day",
}


@dataclass
class Run:
    before: Sample
    samples: list[Sample] = field(default_factory=list)
    after: Sample = field(default_factory=dict)
    done: Counter[str] = field(default_factory=Counter)  # By habit, as the next.
    failed: Counter[str] = field(default_factory=Counter)
    logs: str = ""


def levels(run: Run, gauge: str) -> tuple[float, float]:
    """Its medians over the second third and the last."""
    values = [sample[gauge] for sample in run.samples]
    third = max(len(values) // 3, 1)
    return median(values[-2 * third :][:third]), median(values[-third:])


def growing(run: Run) -> list[str]:
    judged = {gauge: levels(run, gauge) for gauge in run.before if gauge not in KEPT}
    return [g for g, (earlier, later) in judged.items() if later - earlier > ALLOWANCES[_kind(g)]]


def left_over(run: Run) -> list[str]:
    judged = (gauge for gauge in run.before if _kind(gauge) in RETURNING and gauge not in KEPT)
    return [gauge for gauge in judged if run.after[gauge] > run.before[gauge]]


def faults(run: Run) -> list[str]:
    tracebacks = run.logs.count("Traceback")
    return [
        *(f"Still growing: {gauge}" for gauge in growing(run)),
        *(f"Left over: {gauge}" for gauge in left_over(run)),
        *(f"Failed {count} times: {habit}" for habit, count in run.failed.items()),
        *(f"Never done: {habit}" for habit, count in run.done.items() if not count),
        *([f"Tracebacks in the site's logs: {tracebacks}"] if tracebacks else []),
    ]


def report(run: Run) -> bool:
    """Print the run, but for tables that never changed, and say whether it passed."""
    print("| Gauge | Before | Second third | Last third | May grow by | Peak | At rest |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for gauge, before in sorted(run.before.items()):
        peak, allowance = max(each[gauge] for each in run.samples), ALLOWANCES[_kind(gauge)]
        if _kind(gauge) != "rows" or not before == peak == run.after[gauge]:
            term = f"kept: {KEPT[gauge]}" if gauge in KEPT else allowance
            cells = [before, *levels(run, gauge), term, peak, run.after[gauge]]
            shown = (cell if isinstance(cell, str) else f"{round(cell, 1):g}" for cell in cells)
            print(f"| {gauge} | {' | '.join(shown)} |")
    print("\nDone:", ", ".join(f"{habit} {count}" for habit, count in run.done.items()))
    print("\n".join(found := faults(run)) or "All levelled off.")
    return not found


def _kind(gauge: str) -> str:
    return gauge.partition(":")[0]
