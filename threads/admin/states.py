"""Thread states for staff. A thread's name and path hold its first words, so only ids show."""

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from nodes.errors import BadInput
from threads import operations
from threads.admin.base import ReadOnly
from threads.models import Thread


@admin.register(Thread)
class ThreadAdmin(ReadOnly[Thread]):
    fields = [
        *("id", "owner", "status", "requested_status", "waiting", "worker", "epoch", "crashes"),
        *("retry_at", "fault", "failed_at"),
    ]
    list_display = ["id", "owner", "status", "fault", "length", "worker", "crashes", "modified_at"]
    list_filter = ["status"]
    list_select_related = ["owner"]
    ordering = ["-pk"]
    # Each of these would read every thread.
    sortable_by = ()
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    actions = ["stop", "retry"]

    @admin.action(description=_("Stop the selected threads"), permissions=["steer"])
    def stop(self, request: HttpRequest, threads: QuerySet[Thread]) -> None:
        for thread in threads.select_related(None).only("pk"):
            operations.stop_for_staff(thread.pk)
            self.log_change(request, thread, "Stopped.")

    @admin.action(description=_("Retry the selected threads"), permissions=["steer"])
    def retry(self, request: HttpRequest, threads: QuerySet[Thread]) -> None:
        passed_over = []
        for thread in threads.select_related(None).only("pk"):
            if operations.retry_for_staff(thread.pk):
                self.log_change(request, thread, "Retried.")
            else:
                passed_over.append(str(thread.pk))
        if passed_over:
            sentence = _("These threads have no round that can be retried: %(ids)s")
            messages.warning(request, sentence % {"ids": ", ".join(passed_over[:50])})

    def get_object(
        self, request: HttpRequest, object_id: str, from_field: str | None = None
    ) -> Thread | None:
        """Django checks no range for an id that is a relation, and SQLite would overflow."""
        return super().get_object(request, object_id, from_field) if len(object_id) < 19 else None

    def has_steer_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("threads.change_thread")

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """A filter in the URL, such as `?summary__contains=`, would reveal content bit by bit."""
        if lookup != "status__exact":
            raise BadInput("Threads can be filtered by their status only.")
        return True
