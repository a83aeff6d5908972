"""A user's own usage and limits, which their page and the API both show."""

from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone

from nodes.patches import Json
from threads.usage import budgets, reports
from threads.usage.models import NANO, Spending

DAYS = 30


class Usage(NamedTuple):
    days: reports.Days
    models: list[reports.Line]
    limits: list[budgets.Standing]


def usage(user_id: int) -> Usage:
    today = timezone.localdate()
    first = today - timedelta(days=DAYS - 1)
    rows = Spending.objects.filter(user=user_id, day__range=(first, today))
    return Usage(
        reports.by_day(rows, first, today, "tokens"),
        reports.by_model(rows, "tokens"),
        [
            standing
            for standing in budgets.standings(user_id)
            if standing.budget.tokens is not None or standing.budget.cost is not None
        ],
    )


def shape(own: Usage) -> Json:
    return {
        "days": [{"day": str(line.label), **_amounts(line)} for line in own.days.lines],
        "models": [{"model": line.label, **_amounts(line)} for line in own.models],
        "limits": [_limit(standing) for standing in own.limits],
        "lifts_at": budgets.lifts_at().isoformat(timespec="milliseconds"),
    }


def _amounts(line: reports.Line) -> Json:
    return {
        "requests": line.calls,
        "tokens": line.tokens,
        "cached_tokens": line.cached,
        "estimated_tokens": line.estimated,
        "cost": line.cost / NANO,
    }


def _limit(standing: budgets.Standing) -> Json:
    budget = standing.budget
    return {
        "shared": budget.shared,
        "group": budget.group.name if budget.group else None,
        "max_tokens": budget.tokens,
        "max_cost": None if budget.cost is None else float(budget.cost),
        "tokens": standing.tokens,
        "cost": float(standing.cost),
        "reached": standing.used >= 1,
    }
