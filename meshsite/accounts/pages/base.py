from typing import cast

from django.http import HttpRequest

from meshsite.models import User


def account_of(request: HttpRequest) -> User:
    """The user of a view that needs a login."""
    return cast(User, request.user)
