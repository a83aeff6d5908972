"""The ledger as CSV."""

import csv
import io
import re
from collections.abc import AsyncIterator
from decimal import Decimal

from django.contrib.auth import get_user_model
from django.db.models import OuterRef, QuerySet, Subquery

from threads.usage.models import NANO, TOKENS, Spending

COLUMNS = (
    "day",
    "user_id",
    "username",
    "provider",
    "model",
    "requests",
    *TOKENS,
    "estimated_tokens",
)
CHUNK = 2**16
# Where a cell could begin a formula, also for a program that splits at semicolons or tabs.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")


async def lines(rows: QuerySet[Spending]) -> AsyncIterator[str]:
    name = Subquery(get_user_model().objects.filter(pk=OuterRef("user")).values("username"))
    ordered = rows.annotate(username=name).order_by("day", "user_id", "provider", "model")
    writer = csv.writer(text := io.StringIO())
    writer.writerow([*COLUMNS, "cost"])
    async for row in ordered.values(*COLUMNS, "nano_cost").aiterator():
        cost = f"{Decimal(row['nano_cost']) / NANO:f}"
        writer.writerow([*(_inert(row[column]) for column in COLUMNS), cost])
        if text.tell() > CHUNK:
            yield text.getvalue()
            writer = csv.writer(text := io.StringIO())
    yield text.getvalue()


def _inert(value: object) -> object:
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value
