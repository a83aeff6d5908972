"""What users see of their own usage and limits."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from harnesses import registry
from harnesses.providers.offers import SEPARATOR, offers
from nodes.pages.views import user_of
from threads.usage import budgets, own, reports


@login_required
def own_usage(request: HttpRequest) -> HttpResponse:
    days, models, limits = own.usage(user_of(request).pk)
    context = {
        "today": days.lines[-1],
        "days": days,
        "models": _named(models),
        "limits": [(standing, reports.money(standing.cost)) for standing in limits],
        "lifts_at": budgets.lifts_at(),
    }
    return render(request, "usage/own.html", context)


def _named(models: list[reports.Line]) -> list[tuple[str, str, reports.Line]]:
    """Each line with its model and its provider or harness, as the pickers call them."""
    labels = {offer.row.name: offer.label for offer in offers()}
    named = []
    for line in models:
        source, _separator, model = str(line.label).partition(SEPARATOR)
        named.append((model, labels.get(source) or registry.display_name(source), line))
    return named
