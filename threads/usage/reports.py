"""The ledger summed up for tables, and measured out for charts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import F, QuerySet, Sum
from django.utils.formats import number_format
from django.utils.translation import gettext as _

from harnesses.providers.offers import SEPARATOR
from threads.usage.models import NANO, Spending

TOP = 20
_SUMS = {
    "calls": Sum("requests"),
    "tokens": Sum(F("input_tokens") + F("output_tokens")),
    "cached": Sum("cache_read_tokens"),
    "estimated": Sum("estimated_tokens"),
    "cost": Sum("nano_cost"),
}


@dataclass
class Line:
    """A table's row, and a chart's bar."""

    label: str | date
    calls: int = 0
    tokens: int = 0
    cached: int = 0
    estimated: int = 0
    cost: int = 0  # In billionths.
    percent: float = 0  # Of the longest bar.

    @property
    def money(self) -> str:
        return money(Decimal(self.cost) / NANO)


@dataclass
class Days:
    lines: list[Line]  # One for every day, oldest first.
    measure: str

    @property
    def total(self) -> Line:
        return _line("", {name: sum(getattr(each, name) for each in self.lines) for name in _SUMS})

    @property
    def peak(self) -> str:
        line = max(self.lines, key=lambda line: line.percent)
        return line.money if self.measure == "cost" else number_format(line.tokens, 0, None, True)

    @property
    def columns(self) -> list[tuple[Line, dict[str, str]]]:
        """Each line with its rectangle's attributes, as shares of the plot."""
        step = 100 / len(self.lines)

        def rectangle(place: int, height: float) -> dict[str, str]:
            box = {"x": (place + 0.1) * step, "y": 100 - height, "width": 0.8 * step}
            return {name: f"{value:.2f}%" for name, value in (box | {"height": height}).items()}

        return [(line, rectangle(n, line.percent)) for n, line in enumerate(self.lines)]


def money(amount: Decimal) -> str:
    """Small amounts get more places, so that a few chats do not look free."""
    places = 4 if 0 < amount < 1 else 2
    return number_format(round(amount, places), places, force_grouping=True)


def by_day(rows: QuerySet[Spending], first: date, last: date, measure: str) -> Days:
    found = {sums["day"]: sums for sums in rows.values("day").annotate(**_SUMS)}
    days = (first + timedelta(days=n) for n in range((last - first).days + 1))
    return Days(_scaled((_line(day, found.get(day, {})) for day in days), measure), measure)


def by_user(rows: QuerySet[Spending], measure: str) -> list[Line]:
    top = _top(rows, measure, "user")
    names = {
        u.pk: u.username for u in get_user_model().objects.filter(pk__in=[s["user"] for s in top])
    }
    gone = _("Deleted user %(user)d")
    return _scaled((_line(names.get(sums["user"], gone % sums), sums) for sums in top), measure)


def by_model(rows: QuerySet[Spending], measure: str) -> list[Line]:
    top = _top(rows, measure, "provider", "model")
    return _scaled((_line(s["provider"] + SEPARATOR + s["model"], s) for s in top), measure)


def _top(rows: QuerySet[Spending], measure: str, *keys: str) -> list[Any]:
    return list(rows.values(*keys).annotate(**_SUMS).order_by(f"-{measure}", *keys)[:TOP])


def _line(label: str | date, sums: Mapping[str, Any]) -> Line:
    return Line(label, **{name: int(sums.get(name, 0)) for name in _SUMS})


def _scaled(unscaled: Iterable[Line], measure: str) -> list[Line]:
    lines = list(unscaled)
    longest = max((getattr(line, measure) for line in lines), default=0) or 1
    for line in lines:
        line.percent = 100 * getattr(line, measure) / longest
    return lines
