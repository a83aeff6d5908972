"""Which daily limits hold for a user, and whether one is reached."""

from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple

from django.contrib.auth.models import Group
from django.db.models import F, Q, QuerySet, Sum
from django.utils import timezone
from django.utils.formats import number_format
from django.utils.translation import gettext as _

from harnesses.contract import End, Fault
from nodes import groups
from nodes.sql.prepared import prepared
from threads.usage.models import NANO, Budget, Spending


class Standing(NamedTuple):
    """A limit, and what has been spent against it today."""

    budget: Budget
    tokens: int
    cost: Decimal

    @property
    def used(self) -> float:
        """The share of the nearer limit. From 1 on, it is reached."""
        pairs = (self.tokens, self.budget.tokens), (self.cost, self.budget.cost)
        shares = [float(spent / most) if most else 1 for spent, most in pairs if most is not None]
        return max(shares, default=0)


def standings(user_id: int) -> list[Standing]:
    """The user's personal limit, and every shared one that they draw on.

    The personal one is their own, else the most generous of their groups', else everyone's.
    """
    if not _any_budget():
        return []
    theirs = Q(user=user_id) | Q(group__in=groups.of(user_id)) | Q(user=None, group=None)
    budgets = list(Budget.objects.filter(theirs).select_related("group").order_by("pk"))
    found = [Standing(b, *_spent_today(_members(b.group))) for b in budgets if b.shared]
    if personal := [budget for budget in budgets if not budget.shared]:
        spent = _spent_today(Q(user=user_id))
        each = (Standing(budget, *spent) for budget in personal)
        found.insert(0, min(each, key=lambda s: (not s.budget.user_id, not s.budget.group, s.used)))
    return found


def reached(user_id: int) -> Standing | None:
    return next((standing for standing in standings(user_id) if standing.used >= 1), None)


def refusal(user_id: int) -> End | None:
    """How the user's round ends instead of asking a model, in the active language."""
    if not (standing := reached(user_id)):
        return None
    budget = standing.budget
    if budget.tokens is not None and standing.tokens >= budget.tokens:
        amount = _("%(count)s tokens") % {
            "count": number_format(budget.tokens, force_grouping=True)
        }
    else:
        amount = _("a cost of %(cost)s") % {"cost": number_format(budget.cost or 0, 2)}
    if not budget.shared:
        whose = _("Yours is %(amount)s.")
    elif budget.group:
        whose = _("The group “%(group)s” shares %(amount)s.")
    else:
        whose = _("The whole site shares %(amount)s.")
    lifts = _("It lifts at 00:00 UTC, or as soon as an admin raises it.")
    detail = f"{whose % {'amount': amount, 'group': budget.group}} {lifts}"
    return End(Fault.BUDGET, detail, (lifts_at() - timezone.now()).total_seconds())


def lifts_at() -> datetime:
    return timezone.make_aware(datetime.combine(timezone.localdate() + timedelta(days=1), time()))


@prepared
def _any_budget() -> QuerySet[Budget]:
    return Budget.objects.only("pk")[:1]


def _members(group: Group | None) -> Q:
    return Q(user__in=groups.members(group.pk)) if group else Q()


def _spent_today(who: Q) -> tuple[int, Decimal]:
    spent = Spending.objects.filter(who, day=timezone.localdate()).aggregate(
        tokens=Sum(F("input_tokens") + F("output_tokens"), default=0),
        cost=Sum("nano_cost", default=0),
    )
    return spent["tokens"], Decimal(spent["cost"]) / NANO
