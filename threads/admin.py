"""Thread states for staff. A thread's name and path hold its first words, so only ids show."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from nodes.errors import BadInput
from threads import operations
from threads.models import Thread


@admin.register(Thread)
class ThreadAdmin(admin.ModelAdmin[Thread]):
    fields = ["id", "owner", "status", "requested_status", "worker", "epoch", "crashes", "retry_at"]
    list_display = ["id", "owner", "status", "length", "worker", "crashes", "modified_at"]
    list_filter = ["status"]
    list_select_related = ["owner"]
    ordering = ["-pk"]
    actions = ["stop"]

    @admin.action(description="Stop the selected threads", permissions=["stop"])
    def stop(self, request: HttpRequest, threads: QuerySet[Thread]) -> None:
        for thread in threads:
            operations.stop_for_staff(thread.pk)

    def has_stop_permission(self, request: HttpRequest) -> bool:
        return super().has_change_permission(request)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """A filter in the URL, such as `?summary__contains=`, would reveal content bit by bit."""
        if lookup != "status__exact":
            raise BadInput("Threads can be filtered by their status only.")
        return True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Thread | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Thread | None = None) -> bool:
        return False
