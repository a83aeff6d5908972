from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.db.models import QuerySet
from django.http import HttpRequest

from meshsite.models import ApiToken, User
from nodes.catalogs import SITE


@admin.register(User)
class AccountAdmin(UserAdmin):  # type: ignore[type-arg]
    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).exclude(username=SITE)

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        return ["username"] if obj else []  # It is the path of everything in their home.

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return False  # That would take all their content with it. Deactivate instead.


@admin.register(ApiToken)
class ApiTokenAdmin(admin.ModelAdmin[ApiToken]):
    """Deleting a token revokes it."""

    fields = ["user", "created_at"]
    list_display = ["user", "created_at"]
    list_select_related = ["user"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: ApiToken | None = None) -> bool:
        return False
