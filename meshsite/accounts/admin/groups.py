from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import FilteredSelectMultiple
from django.contrib.auth.admin import GroupAdmin
from django.contrib.auth.models import Group
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.safestring import SafeString

from meshsite.accounts import changes
from meshsite.accounts.admin import rights
from meshsite.accounts.pages.base import account_of
from meshsite.models import User
from nodes import audit
from nodes.live.subscriptions import check_now
from nodes.models import Subgroup

admin.site.unregister(Group)


class Chooser(FilteredSelectMultiple):
    def render(self, *args: Any, **kwargs: Any) -> SafeString:
        """In an element of its own, since its script puts the two lists first in its parent."""
        return format_html("<div>{}</div>", super().render(*args, **kwargs))


class GroupForm(forms.ModelForm[Group]):
    members = forms.ModelMultipleChoiceField(
        User.objects.none(), required=False, widget=Chooser("users", False)
    )
    subgroups = forms.ModelMultipleChoiceField(
        Group.objects.none(),
        required=False,
        widget=Chooser("groups", False),
        help_text="Their members get what is shared with this group, but not its permissions.",
    )
    request: HttpRequest

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        group, users = self.instance.pk or 0, rights.users_under(self.request).order_by("username")
        nested = Subgroup.objects.filter(group=group).values("member")
        others = Group.objects.exclude(pk=group).order_by("name")
        for name, choices, chosen in (
            ("members", users, users.filter(groups=group)),
            ("subgroups", others, others.filter(pk__in=nested)),
        ):
            if isinstance(field := self.fields.get(name), forms.ModelMultipleChoiceField):
                field.queryset, self.initial[name] = choices, list(chosen)

    def flipped(self, name: str) -> dict[Any, bool]:
        """What was chosen or dropped, and which of the two."""
        before, after = set(self.initial.get(name, ())), set(self.cleaned_data.get(name, ()))
        return {each: each in after for each in before ^ after}


@admin.register(Group)
class TeamAdmin(GroupAdmin):
    form = GroupForm
    list_display = ["name", "size"]

    @admin.display(description="Members", ordering="size")
    def size(self, group: Group) -> int:
        return int(vars(group)["size"])

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        return super().get_queryset(request).annotate(size=Count("user"))

    def get_fields(self, request: HttpRequest, obj: Group | None = None) -> Any:
        if not (obj is None or self.has_change_permission(request, obj)):
            return ["name", "permissions"]
        if account_of(request).is_superuser:
            return ["name", "members", "subgroups", "permissions"]
        return ["name", "members"]

    def get_readonly_fields(self, request: HttpRequest, obj: Group | None = None) -> list[str]:
        """Single sign-on fills groups by name, so renaming one could be a way into it."""
        return ["name"] if obj and not account_of(request).is_superuser else []

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, *args, **kwargs)
        form.request = request
        if not account_of(request).is_superuser:
            del form.base_fields["subgroups"]
        return form

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        actor, group = account_of(request), form.instance
        for user, member in form.flipped("members").items():
            changes.set_membership(actor, user, group, member)
        for inner, nested in form.flipped("subgroups").items():
            if nested:
                Subgroup.objects.get_or_create(group=group, member=inner)
            else:
                Subgroup.objects.filter(group=group, member=inner).delete()
            action = "subgroup_added" if nested else "subgroup_removed"
            audit.record(actor, action, f"group #{inner.pk}", group_id=group.pk)
        if "permissions" in form.changed_data:
            for user in group.user_set.all():
                audit.record(actor, "rights_changed", user_id=user.pk, group_id=group.pk)
        check_now()

    def delete_model(self, request: HttpRequest, obj: Group) -> None:
        for user in User.objects.filter(groups=obj):
            changes.set_membership(account_of(request), user, obj, False)
        super().delete_model(request, obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Group]) -> None:
        for group in queryset:
            self.delete_model(request, group)

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Group | None = None) -> bool:
        theirs = obj is None or rights.groups_under(request).filter(pk=obj.pk).exists()
        return theirs and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Group | None = None) -> bool:
        return account_of(request).is_superuser  # Its denies go with it, which can raise a role.
