"""Mail to users, where the site has `EMAIL_URL`, and the links in it."""

import asyncio
import logging

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import transaction
from django.http import HttpRequest

from nodes.live import runtime

log = logging.getLogger(__name__)


def link(request: HttpRequest, path: str) -> str:
    """A stranger's request can name any host, so its link names the socket that it came in on."""
    if settings.MESH_ORIGIN:
        return f"{settings.MESH_ORIGIN}{path}"
    if request.user.is_authenticated:
        return request.build_absolute_uri(path)
    host, port = request.META["SERVER_NAME"], request.META["SERVER_PORT"]
    return f"{request.scheme}://{f'[{host}]' if ':' in host else host}:{port}{path}"


def send(to: str, subject: str, text: str) -> bool:
    """Whether the mail server took it."""
    if not (settings.MESH_SENDS_MAIL and to):
        return False
    try:
        return bool(EmailMessage(f"MeshThreads: {subject}", text, to=[to]).send())
    except (OSError, ValueError) as error:
        log.warning("A mail was not sent: %s", type(error).__name__)
        return False


def send_later(to: str, subject: str, text: str) -> None:
    """After the commit and beside the request, whose duration then says nothing about `to`."""

    async def sending() -> None:
        await asyncio.to_thread(send, to, subject, text)

    if settings.MESH_SENDS_MAIL and to:
        transaction.on_commit(lambda: runtime.soon(runtime.spawn, sending()))
