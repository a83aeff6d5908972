"""Staff who are not superusers manage only users and groups that hold no permission.

So they reach none by giving it, by joining a group, or by setting someone's password.
"""

from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest

from meshsite.accounts.pages.base import account_of
from meshsite.models import User
from nodes.catalogs import SITE


def accounts() -> QuerySet[User]:
    return User.objects.filter(deleted_at=None).exclude(username=SITE)


def users_under(request: HttpRequest) -> QuerySet[User]:
    if account_of(request).is_superuser:
        return accounts()
    plain = accounts().filter(is_staff=False, is_superuser=False, user_permissions=None)
    return plain.exclude(groups__in=Group.objects.filter(permissions__isnull=False))


def groups_under(request: HttpRequest) -> QuerySet[Group]:
    groups = Group.objects.order_by("name")
    return groups if account_of(request).is_superuser else groups.filter(permissions=None)
