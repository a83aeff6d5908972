"""A run's figures, and its verdict."""

import re
import sys
from collections import Counter

from bench.chaos.judge import Breach, breaches, took_messages
from bench.chaos.run import Run

Rows = list[tuple[int, str]]
# A run without these proves nothing.
NEEDED = ("completed", "succeeded", "children", "grandchildren", "approvals decided")


def report(result: Run) -> bool:
    """Print the figures, and say whether every promise was put to the test and kept."""
    found = [breach for family in result.families for breach in breaches(family)]
    counts = Counter(kind for kind, _ in found)
    rows = [*_faults(result), *_threads(result), *_calls(result)]
    missing = [name.strip() for count, name in rows if name.strip() in NEEDED and not count]
    for count, name in [*rows, *((counts[kind], kind) for kind in Breach)]:
        print(f"{count:6} {name}")
    for kind, evidence in found[:20]:
        print(f"{kind}: {evidence}", file=sys.stderr)
    if missing:
        print(f"The run had none of these: {', '.join(missing)}", file=sys.stderr)
    return not (found or missing or result.server_errors)


def _faults(result: Run) -> Rows:
    return [
        (result.faults.total(), f"faults in {result.fault_seconds:.0f} s"),
        *((count, f"  {name}") for name, count in sorted(result.faults.items())),
        (result.server_errors, "replies of 5xx other than 503"),
        (result.logs.count("ERROR:  deadlock detected"), "deadlocks that PostgreSQL broke"),
        (result.interrupted, "model streams broken off, by a fault or a Stop"),
    ]


def _threads(result: Run) -> Rows:
    records = [record for family in result.families for record in family.records]
    tops = {record.thread["path"] for record in records if not record.thread["parent"]}
    children = sum(record.thread["parent"] in tops for record in records)
    rounds = [cell for r in records for cell in r.messages if cell["role"] == "assistant"]
    errors = Counter(cell["error"] for cell in rounds if cell["status"] == "error")
    statuses = Counter(cell["status"] for cell in rounds)
    return [
        (len(tops), "threads"),
        (sum(record.view is not None for record in records), "  followed on their event stream"),
        (children, "children"),
        (len(records) - len(tops) - children, "grandchildren"),
        (sum(len(record.acknowledged) for record in records), "acknowledged messages"),
        (len(rounds), "rounds"),
        (statuses["completed"], "  completed"),
        (sum(map(took_messages, rounds)), "    where check_inbox took in messages"),
        (statuses["cancelled"], "  stopped on request"),
        (errors.total(), "  ended in a named error"),
        *((count, f"    {error}") for error, count in errors.most_common()),
    ]


def _calls(result: Run) -> Rows:
    calls = [call for family in result.families for _, call in family.calls()]
    statuses = Counter(call["status"] for call in calls)
    failures = Counter(
        f"{call['name']}: {re.sub('[0-9]+', 'N', call['result'] or 'not run')}"
        for call in calls
        if call["status"] == "failed"
    )
    return [
        (len(calls), "tool calls"),
        (statuses["success"], "  succeeded"),
        (statuses["cancelled"], "  called off"),
        (statuses["failed"], "  failed"),
        *((count, f"    {failure}") for failure, count in failures.most_common()),
        (len(result.decisions), "approvals decided"),
        (result.decisions.count(False), "  denied"),
        (result.across_faults, "  after waiting across a fault"),
    ]
