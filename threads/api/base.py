"""How the thread endpoints reply: with the thread, its messages, or an answer to wait for."""

import secrets
from typing import TypeVar

from django.db.models import QuerySet
from django.http import HttpResponseBase
from rest_framework.request import Request
from rest_framework.response import Response

from nodes.api.base import MAX_WAIT, Endpoint
from nodes.live import runtime
from nodes.patches import Json
from nodes.sql.dialects import consistent
from threads import audience, reading, shapes, waiting
from threads.inputs import DraftSubmission, FirstMessage, Message
from threads.models import Cell, Thread

Sent = TypeVar("Sent", FirstMessage, Message, DraftSubmission)


class ThreadEndpoint(Endpoint):
    def thread(self, path: str, status: int = 200) -> Response:
        with consistent():
            thread = reading.find(self.user, path)
            shape = with_pending(thread, reading.queue(thread.pk))
        return Response(audience.as_seen_by(self.user, thread, shape), status)

    def messages(self, cells: QuerySet[Cell]) -> Response:
        def shape(found: list[Cell]) -> list[Json]:
            return [shapes.message(cell, whole=True) for cell in reading.whole(found)]

        with consistent():
            return self.page(cells.defer("enclosures"), "position", shape)


class WaitingEndpoint(ThreadEndpoint):
    """With `?wait=SECONDS`, it replies once there is an answer, and includes that."""

    def initial(self, request: Request, *args: object, **kwargs: object) -> None:
        super().initial(request, *args, **kwargs)
        self._seconds = self._number("wait", 0, MAX_WAIT)  # A bad one must store nothing.

    def answered(
        self, thread: Thread, status: int, message_id: str | None = None
    ) -> HttpResponseBase:
        if (seconds := self._seconds) is None:
            return self.thread(thread.path, status)

        async def reply() -> Response:
            await waiting.wait(self.user, thread, message_id, seconds)
            now = await runtime.read(waiting.progress, self.user, thread, message_id)
            shape = audience.as_seen_by(self.user, thread, with_pending(now.thread, now.queue))
            answer = now.answer and shapes.message(now.answer, whole=True)
            return Response(shape | {"answer": answer}, status)

        return self.later(reply)


def with_id(sent: Sent) -> Sent:
    """By which its answer can be found."""
    return sent.model_copy(update={"message_id": sent.message_id or secrets.token_hex(8)})


def with_pending(thread: Thread, queue: list[Cell]) -> Json:
    return shapes.thread(thread) | {"pending": [shapes.message(cell) for cell in queue]}
