"""One question to an MCP server, on a connection of its own, so that users share no state."""

import asyncio
import os
import shlex
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, TextIO, TypeVar, cast

import anyio
import httpx2
from django.utils.translation import gettext as _

from harnesses.outside import tls
from harnesses.outside.failures import Failure, cause
from harnesses.outside.models import McpServer
from harnesses.outside.servers import launcher
from nodes.live import runtime

if TYPE_CHECKING:
    from mcp import Client

T = TypeVar("T")

MAX_BYTES = 32 * 2**20  # The SDK's limit for an event is less than a screenshot. It has no other.


class Session:
    """Asks once. Afterwards it tells how far the question got."""

    def __init__(self, server: McpServer) -> None:
        self.server = server
        self.connected = False
        self._status = 200  # Of the latest POST. The SDK's errors leave it out.
        self._stderr = ""

    async def ask(self, question: Callable[["Client"], Awaitable[T]]) -> T:
        """Hanging up goes on in a task of its own, where no cancellation can cut it short."""
        await asyncio.to_thread(import_module, "mcp")  # It takes a second, and few sites need it.
        answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        scope = anyio.CancelScope()

        async def talk() -> None:
            try:
                with scope:
                    async with self._client() as client:
                        self.connected = True
                        answer.set_result(await question(client))
            except Exception as error:
                if not answer.done():
                    answer.set_exception(_innermost(error))

        runtime.spawn(talk())
        try:
            return await answer
        except asyncio.CancelledError:
            scope.cancel()
            raise

    def why(self, error: Exception, *, for_admin: bool = False) -> str:
        """The cause of `error`, free of the secrets, which a server may quote."""
        if launcher.TOO_LARGE in self._stderr:
            error = _too_large()
        words = cause(error) + (f" (HTTP {self._status})" if self._status >= 300 else "")
        for secret in self.server.secrets.values():
            for part in (part for part in secret.split() if len(part) >= 8):
                words, self._stderr = words.replace(part, "…"), self._stderr.replace(part, "…")
        last_words = self._stderr.strip()[-500:] if for_admin else ""
        return words[:1000] + (f" ({last_words})" if last_words else "")

    @asynccontextmanager
    async def _client(self) -> AsyncIterator["Client"]:
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        async with AsyncExitStack() as stack:
            if self.server.command:
                # Not the site's log, since a server may print what it is asked.
                stderr = stack.enter_context(TemporaryFile("w+"))  # noqa: SIM115
                stack.callback(self._keep, stderr)
                words = [
                    "-IS",
                    launcher.__file__,
                    str(MAX_BYTES),
                    *shlex.split(self.server.command),
                ]
                # The SDK adds HOME, LOGNAME, PATH, SHELL, TERM and USER, and nothing else.
                python = StdioServerParameters(
                    command=sys.executable, args=words, env=self.server.secrets
                )
                transport = stdio_client(python, stderr)
            else:
                http = httpx2.AsyncClient(
                    headers={"Accept-Encoding": "identity"} | self.server.secrets,  # To count it.
                    verify=await tls.context(),
                    timeout=httpx2.Timeout(30, read=None),
                    event_hooks={"response": [self._note, _limit]},
                )
                transport = streamable_http_client(
                    self.server.url,
                    http_client=await stack.enter_async_context(http),
                    max_sse_event_size=MAX_BYTES,
                )
            # A result that strays from its schema still says what the call did.
            yield await stack.enter_async_context(Client(transport, validate_tool_results=False))

    async def _note(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._status = response.status_code

    def _keep(self, stderr: TextIO) -> None:
        start = max(0, stderr.seek(0, os.SEEK_END) - 2**16)
        self._stderr = os.pread(stderr.fileno(), 2**16, start).decode(errors="replace")


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        room = MAX_BYTES
        async for chunk in self._stream:
            if (room := room - len(chunk)) < 0:
                raise _too_large()
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _limit(response: httpx2.Response) -> None:
    if not response.headers.get("Content-Type", "").lower().startswith("text/event-stream"):
        response.stream = _Limited(cast(httpx2.AsyncByteStream, response.stream))


def _too_large() -> Failure:
    return Failure(_("The answer is larger than %(limit)d MB.") % {"limit": MAX_BYTES // 2**20})


def _innermost(error: Exception) -> Exception:
    return _innermost(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
