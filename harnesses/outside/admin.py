"""Where admins turn the web on and add MCP servers. Saving either one tests it."""

from functools import partial
from typing import Any

from asgiref.sync import async_to_sync
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from harnesses.outside.failures import Failure
from harnesses.outside.models import McpServer, WebAccess
from harnesses.outside.servers import listings
from harnesses.outside.servers.forms import ServerForm
from harnesses.outside.servers.listings import MAX_TOOLS
from harnesses.outside.tools import crowded
from harnesses.outside.web import search
from nodes.errors import BadInput
from nodes.pages.views import user_of


@admin.register(WebAccess)
class WebAccessAdmin(admin.ModelAdmin[WebAccess]):
    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_or_change_permission(request):
            raise PermissionDenied
        only, _new = WebAccess.objects.get_or_create(pk=1)
        return redirect("admin:harnesses_webaccess_change", only.pk)

    def save_model(self, request: HttpRequest, obj: WebAccess, form: Any, change: bool) -> None:
        obj.save()
        if obj.search_url:
            transaction.on_commit(partial(self._test, request, obj.search_url))

    def _test(self, request: HttpRequest, address: str) -> None:
        try:
            async_to_sync(search.run)(address, {"query": "weather"})
        except Failure as failure:
            messages.warning(request, str(failure))
        else:
            messages.success(request, _("Web search works."))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: WebAccess | None = None) -> bool:
        return False


@admin.register(McpServer)
class McpServerAdmin(admin.ModelAdmin[McpServer]):
    form = ServerForm
    list_display = ["name", "tool_count", "problem", "checked_at"]
    readonly_fields = ["stored_secrets", "tool_names", "problem", "checked_at"]
    filter_horizontal = ["agents"]
    ordering = ["name"]
    actions = ["test"]

    def get_fields(self, request: HttpRequest, obj: McpServer | None = None) -> list[Any]:
        status = ["tool_names", "problem", "checked_at"] if obj else []
        if obj and not self.has_change_permission(request, obj):
            return ["name", *status]
        command = ["command"] if user_of(request).is_superuser else []
        stored = ["stored_secrets", "forget_secrets"] if obj and obj.sealed_secrets else []
        return ["name", "url", *command, "new_secrets", *stored, "agents", "only_tools", *status]

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form = super().get_form(request, *args, **kwargs)
        return type(form.__name__, (form,), {"editor": user_of(request)})

    def save_model(self, request: HttpRequest, obj: McpServer, form: Any, change: bool) -> None:
        obj.save()
        # Not inside the form's transaction, for which every round's writes would wait on SQLite.
        transaction.on_commit(partial(self.test, request, McpServer.objects.filter(pk=obj.pk)))

    @admin.action(description=_("Test the selected servers"), permissions=["change"])
    def test(self, request: HttpRequest, servers: QuerySet[McpServer]) -> None:
        for server in servers:
            if not _may_run(request, server):
                messages.error(request, _("Only a superuser can test a command."))
                continue
            async_to_sync(listings.refresh)(server)
            server.refresh_from_db()
            if server.problem:
                messages.warning(request, f"{server}: {server.problem}")
            else:
                found = {"server": server, "names": self.tool_names(server)}
                messages.success(request, _("%(server)s works. Its tools: %(names)s") % found)
            if crowded(server):
                sentence = _(
                    "An agent of %(server)s has more than %(limit)d MCP tools, so it goes without "
                    "some of its servers. Narrow them under “Only these tools”."
                )
                messages.warning(request, sentence % {"server": server, "limit": MAX_TOOLS})

    @admin.display(description=_("tools"))
    def tool_count(self, server: McpServer) -> int:
        return len(server.tools)

    @admin.display(description=_("tools"))
    def tool_names(self, server: McpServer) -> str:
        return ", ".join(tool["name"] for tool in server.tools) or "-"

    @admin.display(description=_("stored"))
    def stored_secrets(self, server: McpServer) -> str:
        return ", ".join(server.secrets) or str(_("MESH_SECRET_KEY has changed. Enter them again."))

    def has_change_permission(self, request: HttpRequest, obj: McpServer | None = None) -> bool:
        return super().has_change_permission(request) and _may_run(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: McpServer | None = None) -> bool:
        return super().has_delete_permission(request) and _may_run(request, obj)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """A filter in the URL, such as `?command__contains=`, would reveal what the page hides."""
        raise BadInput("MCP servers cannot be filtered.")


def _may_run(request: HttpRequest, server: McpServer | None) -> bool:
    """A command runs as the site does, and so can read everything."""
    return user_of(request).is_superuser or not (server and server.command)
