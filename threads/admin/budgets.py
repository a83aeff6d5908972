from typing import Any

from django.contrib import admin
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from threads import operations
from threads.usage.models import Budget


@admin.register(Budget)
class BudgetAdmin(admin.ModelAdmin[Budget]):
    list_display = ["whom", "kind", "tokens", "cost"]
    list_select_related = ["user", "group"]
    search_fields = ["user__username", "group__name"]
    autocomplete_fields = ["user"]

    @admin.display(description=_("For"))
    def whom(self, budget: Budget) -> str:
        return str(budget)

    @admin.display(description=_("Kind"))
    def kind(self, budget: Budget) -> str:
        if budget.user_id:
            return str(_("One user"))
        return str(_("All members together") if budget.shared else _("Each member"))

    def save_model(self, request: HttpRequest, obj: Budget, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        transaction.on_commit(operations.lift_budgets)

    def delete_model(self, request: HttpRequest, obj: Budget) -> None:
        super().delete_model(request, obj)
        transaction.on_commit(operations.lift_budgets)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Budget]) -> None:
        super().delete_queryset(request, queryset)
        transaction.on_commit(operations.lift_budgets)
