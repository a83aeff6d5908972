"""What users see of their own usage and limits."""

from datetime import timedelta

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from nodes.pages.views import user_of
from threads.usage import budgets, reports
from threads.usage.models import Spending


@login_required
def own_usage(request: HttpRequest) -> HttpResponse:
    user, today = user_of(request), timezone.localdate()
    first = today - timedelta(days=29)
    rows = Spending.objects.filter(user=user.pk, day__range=(first, today))
    days = reports.by_day(rows, first, today, "tokens")
    context = {
        "today": days.lines[-1],
        "days": days,
        "models": reports.by_model(rows, "tokens"),
        "limits": [
            (standing, reports.money(standing.cost))
            for standing in budgets.standings(user.pk)
            if standing.budget.tokens is not None or standing.budget.cost is not None
        ],
        "lifts_at": budgets.lifts_at(),
    }
    return render(request, "usage/own.html", context)
