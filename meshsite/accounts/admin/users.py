from typing import Any

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from meshsite.accounts import changes, deletion, mail
from meshsite.accounts.admin import rights
from meshsite.accounts.admin.links import show_links
from meshsite.accounts.pages import resets
from meshsite.accounts.pages.base import account_of
from meshsite.models import User
from nodes import audit
from nodes.errors import BadInput, Forbidden

_RIGHTS = ["is_staff", "is_superuser", "user_permissions"]


@admin.register(User)
class AccountAdmin(UserAdmin):  # type: ignore[type-arg]
    list_display = ["username", "email", "in_groups", "is_active", "is_staff", "last_login"]
    actions = ["reset_links", "deactivate", "delete_accounts"]
    change_list_template = "accounts/admin/users.html"

    @admin.display(description="Groups")
    def in_groups(self, user: User) -> str:
        return ", ".join(sorted(group.name for group in user.groups.all()))

    @admin.action(description="Send or show a link to set a password", permissions=["change"])
    def reset_links(self, request: HttpRequest, users: QuerySet[User]) -> HttpResponse:
        links = []
        for user in self._theirs(request, users).filter(is_active=True):
            audit.record(account_of(request), "reset_link_made", user_id=user.pk)
            link = resets.link_for(request, user)
            links.append((user.username, link, mail.send(*resets.letter(user, link))))
        return show_links(request, "Links to set a password", "a day", links)

    @admin.action(description="Deactivate the selected users", permissions=["change"])
    def deactivate(self, request: HttpRequest, users: QuerySet[User]) -> None:
        for user in self._others(request, users):
            user.changed_by, user.is_active = account_of(request), False
            user.save(update_fields=["is_active"])
        self.message_user(request, "They are signed out, and their tokens and rounds have ended.")

    @admin.action(description="Delete the selected accounts and their data", permissions=["erase"])
    def delete_accounts(self, request: HttpRequest, users: QuerySet[User]) -> HttpResponse | None:
        users = self._others(request, users)
        if "confirmed" not in request.POST:
            context = {"title": "Delete for good?", "users": users}
            context |= self.admin_site.each_context(request)
            return render(request, "accounts/admin/delete.html", context)
        for user in users:
            deletion.delete_account(account_of(request), user)
        self.message_user(request, "The accounts are deleted.")
        return None

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return rights.accounts().order_by("username").prefetch_related("groups")

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        if user := super().get_object(request, object_id, from_field):
            user.changed_by = account_of(request)
        return user

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        fixed = ["username", "last_login", "date_joined"] if obj else []  # The name is a path.
        return fixed if account_of(request).is_superuser else fixed + _RIGHTS

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "groups":
            kwargs["queryset"] = rights.groups_under(request)
        return super().formfield_for_manytomany(db_field, request, **kwargs)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        actor, user = account_of(request), form.instance
        if not change:
            audit.record(actor, "account_created", user_id=user.pk)
        if "groups" in form.cleaned_data:
            changes.set_groups(actor, user, form.cleaned_data["groups"])
        if "user_permissions" in form.changed_data:
            audit.record(actor, "rights_changed", user_id=user.pk)
        super().save_related(request, form, formsets, change)

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """A filter in the URL could follow a relation to tokens or keys."""
        offered = ("groups__id", "groups__isnull", "is_active", "is_staff", "is_superuser")
        return lookup.removesuffix("__exact") in offered

    def has_change_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        theirs = obj is None or rights.users_under(request).filter(pk=obj.pk).exists()
        return theirs and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return False  # Django's way would list their content, and take shared documents along.

    def has_erase_permission(self, request: HttpRequest) -> bool:
        return super().has_delete_permission(request)

    def _theirs(self, request: HttpRequest, users: QuerySet[User]) -> QuerySet[User]:
        if users.exclude(pk__in=rights.users_under(request)).exists():
            raise Forbidden("Only a superuser can do that to staff, or to users with permissions.")
        return users

    def _others(self, request: HttpRequest, users: QuerySet[User]) -> QuerySet[User]:
        if self._theirs(request, users).filter(pk=account_of(request).pk).exists():
            raise BadInput("Leave yourself out of the selection.")
        return users
