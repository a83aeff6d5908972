"""A site under a path such as /tools/chat/. Its routes include that prefix, so an address comes out
right wherever it is made. Django's script prefix would hold only in a request's own thread."""

from typing import Any

from django.conf import settings
from django.urls import is_valid_path

from meshsite.backpressure import Application


def with_prefix(application: Application) -> Application:
    """Puts the prefix back where a proxy has stripped it."""

    async def restored(scope: Any, receive: Any, send: Any) -> None:
        if _lacks_prefix(scope["path"]):
            scope = scope | {"path": settings.MESH_PREFIX + scope["path"]}
        await application(scope, receive, send)

    return restored if settings.MESH_PREFIX else application


def _lacks_prefix(path: str) -> bool:
    if not f"{path}/".startswith(f"{settings.MESH_PREFIX}/"):
        return True
    # Under /chat/, a thread's address begins with the prefix even without it.
    return not is_valid_path(path) and bool(is_valid_path(settings.MESH_PREFIX + path))
