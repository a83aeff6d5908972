"""Twisted stores all of a request's body, however long and whoever sends it, before the site sees
the request. So the limits on bodies are kept here, as the bytes arrive.

A large body is in a file. Django reads that, of which Daphne would make a copy in memory.
"""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from io import BytesIO
from typing import IO, Any
from urllib.parse import unquote

from daphne import http_protocol
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler, ASGIRequest
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from meshsite.accounts import tokens
from meshsite.backpressure import Application
from meshsite.refusing import refused, request_of
from nodes.errors import Refusal, SignedOut, TooLarge, Unavailable, lazily
from nodes.files import uploads
from nodes.live import runtime
from nodes.live.visitors import Visitor
from nodes.mishaps import as_refusal, request_too_large
from threads.transfer import uploads as imports

FROM_ANYONE = 2**20  # Bytes. More is taken only with a login or a token.
FORM_BYTES = 2**20  # Room for the form around a file.
LINGER_SECONDS = 30  # Most clients read no reply until they have sent all, which is thrown away.

_UPLOADS = {
    re.compile(r"/(attachments|-/file|-/upload|-/replace)$"): uploads.MAX_BYTES,
    re.compile(r"/(v1/imports(/\d+)?|import(/\d+)?/upload)$"): imports.MAX_BYTES,
}


class BoundedRequest(http_protocol.WebRequest):  # type: ignore[misc]
    content: IO[bytes]
    body_file: IO[bytes] | None = None
    _received = 0
    _is_refused = _is_whole = False

    def gotLength(self, length: int | None) -> None:
        with self._refusing():
            self._refuse_too_large(length or 0)
            super().gotLength(length)

    def handleContentChunk(self, data: bytes) -> None:
        if self._is_refused:
            return
        before, self._received = self._received, self._received + len(data)
        with self._refusing():
            self._refuse_too_large(self._received)
            self.content.write(data)
            self.content.flush()  # So that a full disk shows here.
            if before <= FROM_ANYONE < self._received:
                self.transport.pauseProducing()
                runtime.spawn(self._check_sender(self._head, self.transport))

    def process(self) -> Any:
        self._is_whole = True
        if self._is_refused:
            self._hanging_up.cancel()
            return self.finish()
        if not isinstance(self.content, BytesIO):
            self.body_file, self.content = self.content, BytesIO()
        return super().process()

    def _refuse_too_large(self, size: int) -> None:
        if size <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            return
        limit = next((most for at, most in _UPLOADS.items() if at.search(self._head.path)), None)
        if limit is None:
            raise request_too_large()
        if size > limit + FORM_BYTES:
            sentence = _("This upload is larger than the limit of %(limit)d MB.")
            raise TooLarge(lazily(sentence, limit=limit // 2**20))

    async def _check_sender(self, head: ASGIRequest, transport: Any) -> None:
        header, visitor = head.headers.get("Authorization", ""), Visitor(head.scope)
        with self._refusing():
            if not await runtime.read(lambda: tokens.authenticate(header) or visitor.user()):
                sentence = _("Sending more than %(limit)d MB takes a login or a valid API token.")
                raise SignedOut(lazily(sentence, limit=FROM_ANYONE // 2**20))
        transport.resumeProducing()

    @cached_property
    def _head(self) -> ASGIRequest:
        """Twisted tells a request its own method and path only after the body."""
        sent = self.requestHeaders.getAllRawHeaders()
        scope = {
            "method": self.channel._command.decode(),
            "path": unquote(self.channel._path.partition(b"?")[0]),
            "headers": [(name.lower(), value) for name, values in sent for value in values],
        }
        return request_of(scope)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (Refusal, OSError, *runtime.OUTAGE) as error:
            if not (self._is_whole or self._is_refused) and self.channel:
                self._refuse(as_refusal(error) or Unavailable(error))

    def _refuse(self, refusal: Refusal) -> None:
        """Answer now, and free the disk."""
        self._is_refused = True
        if self.content:
            with suppress(OSError):  # It tries again to write what it could not.
                self.content.close()
        self.content = BytesIO()
        self.requestHeaders.removeHeader("Expect")  # Or Twisted would ask for the body.
        with translation.override(translation.get_language_from_request(self._head)):
            response = refused(self._head, refusal)
        self.clientproto, self.channel.persistent = b"HTTP/1.1", False
        self.setResponseCode(response.status_code)
        for name, value in [*response.items(), ("Connection", "close")]:
            self.setHeader(name, value)
        self.write(response.content)
        loop = asyncio.get_running_loop()
        self._hanging_up = loop.call_later(LINGER_SECONDS, self.transport.abortConnection)


class Pages(ASGIHandler):
    def create_request(self, scope: Any, body_file: IO[bytes]) -> Any:
        return super().create_request(scope, scope.get("body_file", body_file))


def with_bounded_bodies(application: Application) -> Application:
    http_protocol.WebRequest = BoundedRequest

    async def from_file(scope: Any, receive: Any, send: Any) -> None:
        # Daphne's `send` is a partial of the request.
        if (file := getattr(send.args[0], "body_file", None)) is None:
            return await application(scope, receive, send)
        with file:
            await application(scope | {"body_file": file}, receive, send)

    return from_file
