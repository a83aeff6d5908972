"""The measured costs as a table, and multiplied out for a large site's busiest hour."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from bench.costs.runs import LONG, Costs

UNITS = {  # Each with its heading, and how many of it the table shows.
    "round": ("A round of 3 tokens, with its title", 1),
    "token": ("1,000 more tokens", 1000),
    "watched token": ("A viewer of those", 1000),
    "page": ("A page and its socket", 1),
    "idle second": ("An idle viewer's minute", 60),
    "rest second": ("The site's minute at rest", 60),
}


class Assumptions(NamedTuple):
    daily_users: float = 100_000
    rounds_a_day: float = 20  # Of each user, as the next.
    pages_a_day: float = 10
    tokens_a_round: float = 500
    busiest_hour: float = 0.15  # Its share of the day's work.
    tabs_a_user: float = 0.3  # Open in that hour.
    busy: float = 0.5  # How much of its one core a process may use then.


def tabulate(costs: Costs) -> str:
    work = [costs.work[unit] * count for unit, (_, count) in UNITS.items()]
    rows = {meter: [_figure(each[meter]) for each in work] for meter in work[0]}
    stored = {unit: amount * UNITS[unit][1] for unit, amount in costs.stored_bytes.items()}
    rows["Stored, bytes"] = [_figure(stored.get(unit)) for unit in UNITS]
    for part in costs.memory["round"]:
        held = {unit: amounts[part] / 1e3 for unit, amounts in costs.memory.items()}
        rows[f"{part} memory while it lasts, kB"] = [_figure(held.get(unit)) for unit in UNITS]
    lines = [
        _row("", (heading for heading, _ in UNITS.values())),
        "|---" + "|--:" * len(UNITS) + "|",
    ]
    return "\n".join([*lines, *(_row(*row) for row in rows.items())])


def project(costs: Costs, assumed: Assumptions) -> str:
    users_a_second = assumed.daily_users * assumed.busiest_hour / 3600
    rounds, tabs = users_a_second * assumed.rounds_a_day, assumed.daily_users * assumed.tabs_a_user
    tokens = rounds * assumed.tokens_a_round
    in_flight, work = tokens / LONG.rate, costs.work
    load = work["round"] * rounds + (work["token"] + work["watched token"]) * tokens
    load += work["page"] * (users_a_second * assumed.pages_a_day) + work["idle second"] * tabs
    processes = {
        part: math.ceil(load[f"{part} CPU, ms"] / 1000 / assumed.busy) for part in costs.connections
    }
    load += work["rest second"] * processes["Worker"]  # Each of them sweeps.
    memory = costs.memory["page"] * tabs + costs.memory["round"] * in_flight
    each = {p: (costs.memory["rest second"][p] + memory[p] / n) / 1e6 for p, n in processes.items()}
    connections = sum(costs.connections[part] * count for part, count in processes.items())
    stored = costs.stored_bytes["round"] + costs.stored_bytes["token"] * assumed.tokens_a_round
    stored *= assumed.daily_users * assumed.rounds_a_day
    return (
        f"A projection, from {', '.join(f'{k} {v:g}' for k, v in assumed._asdict().items())}:\n"
        f"- The busiest hour: {rounds:,.0f} rounds and {tokens:,.0f} tokens a second,"
        f" {in_flight:,.0f} rounds in flight, each watched, and {tabs:,.0f} open tabs.\n"
        f"- {processes['Worker']} workers of {each['Worker']:.0f} MB,"
        f" and {processes['Web']} web processes of {each['Web']:.0f} MB.\n"
        f"- PostgreSQL: {load['PostgreSQL CPU, ms'] / 1000:.1f} cores, {connections} connections,"
        f" {load['Statements']:,.0f} statements and {load['WAL, bytes'] / 1e6:.1f} MB of WAL"
        f" a second, and {stored / 1e9:.0f} GB more stored each day.\n"
        f"- Redis: {load['Redis CPU, ms'] / 1000:.2f} of its one core,"
        f" {memory['Redis'] / 1e6:.0f} MB,"
        f" {load['Redis commands']:,.0f} commands and {load['Redis output, bytes'] / 1e6:.1f} MB"
        " of output a second."
    )


def _figure(amount: float | None) -> str:
    return "" if amount is None else f"{float(f'{amount:.3g}'):,.10g}"


def _row(name: str, cells: Iterable[str]) -> str:
    return f"| {name} | {' | '.join(cells)} |"
