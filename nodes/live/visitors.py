from importlib import import_module
from io import BytesIO
from typing import Any, cast
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import auth
from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIRequest
from django.utils.translation import get_language_from_request

from nodes.access import User


class Visitor:
    """The browser behind a socket, judged from its handshake as Django judges a request."""

    def __init__(self, scope: Any) -> None:
        self._request = ASGIRequest({**scope, "method": "GET"}, BytesIO())
        self.language = get_language_from_request(self._request)

    def is_from_this_site(self) -> bool:
        """Browsers send cookies with any page's socket, also one from another port of this host."""
        origin = self._request.headers.get("Origin", "")
        if self._request.is_secure() and not origin.startswith("https://"):
            return False
        try:
            same_host = urlsplit(origin).netloc == self._request.get_host()
        except (DisallowedHost, ValueError):
            return False
        return same_host or origin in settings.CSRF_TRUSTED_ORIGINS

    def user(self) -> User | None:
        """Who is signed in there now."""
        key = self._request.COOKIES.get(settings.SESSION_COOKIE_NAME)
        self._request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
        user = auth.get_user(self._request)
        return cast(User, user) if user.is_authenticated else None
