"""What admins look at and cannot write: tokens and the audit log."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.actions import delete_selected
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from meshsite.accounts import tokens
from meshsite.accounts.admin import rights
from meshsite.accounts.pages.base import account_of
from meshsite.models import ApiToken, AuditEntry
from nodes import audit


class ReadOnlyAdmin(admin.ModelAdmin[Any]):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(ApiToken)
class ApiTokenAdmin(ReadOnlyAdmin):
    """Deleting a token revokes it."""

    fields = list_display = ("id", "user", "read_only", "created_at", "expires_at", "used_at")
    list_select_related = ["user"]
    search_fields = ["user__username"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApiToken]:
        return ApiToken.objects.filter(user__in=rights.users_under(request))

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """A filter in the URL would reveal bit by bit what its user has named a token."""
        return False

    def delete_model(self, request: HttpRequest, obj: ApiToken) -> None:
        tokens.revoke(account_of(request), obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[ApiToken]) -> None:
        for token in queryset:
            self.delete_model(request, token)


@admin.register(AuditEntry)
class AuditAdmin(ReadOnlyAdmin):
    fields = list_display = ("at", "by", "action", "concerning", "node_id", "detail")
    list_filter = ["action", "at"]
    list_select_related = ["actor", "user", "group"]
    search_fields = ["=actor__username", "=user__username", "=group__name", "=node_id"]
    show_full_result_count = False

    def by(self, entry: AuditEntry) -> str:
        return _named(entry, "actor") or "the site"

    def concerning(self, entry: AuditEntry) -> str:
        return ", ".join(filter(None, [_named(entry, "user"), _named(entry, "group")]))

    def get_queryset(self, request: HttpRequest) -> QuerySet[AuditEntry]:
        return AuditEntry.objects.select_related(*self.list_select_related)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def _named(entry: AuditEntry, field: str) -> str:
    if number := getattr(entry, f"{field}_id"):
        return f"{getattr(entry, field) or 'deleted'} #{number}"
    return ""


@admin.action(permissions=["delete"], description=delete_selected.short_description)  # type: ignore[attr-defined]
@transaction.atomic
def delete_and_audit(model_admin: Any, request: HttpRequest, rows: QuerySet[Any]) -> Any:
    """Django logs the deletion of several rows in bulk, which sends no signal."""
    ids = list(rows.values_list("pk", flat=True))
    question = delete_selected(model_admin, request, rows)
    if question is None and len(ids) > 1:
        for pk in ids:
            audit.record(
                account_of(request), "admin_deleted", f"{model_admin.opts.model_name} #{pk}"
            )
    return question
