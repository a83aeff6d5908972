"""What users see of their own usage and limits."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from nodes.pages.views import user_of
from threads.usage import budgets, own, reports


@login_required
def own_usage(request: HttpRequest) -> HttpResponse:
    days, models, limits = own.usage(user_of(request).pk)
    context = {
        "today": days.lines[-1],
        "days": days,
        "models": models,
        "limits": [(standing, reports.money(standing.cost)) for standing in limits],
        "lifts_at": budgets.lifts_at(),
    }
    return render(request, "usage/own.html", context)
