"""The thread endpoints. Each parses, calls one operation or read, and shapes the result."""

import secrets
from typing import TypeVar

from django.db.models import F, QuerySet
from django.http import HttpResponseBase, StreamingHttpResponse
from rest_framework.request import Request
from rest_framework.response import Response

from nodes.api.base import Endpoint
from nodes.live import runtime
from nodes.patches import Json
from nodes.search import conditions
from nodes.search.api import QueryEndpoint, selected
from nodes.search.keyset import Place
from nodes.search.run import window
from nodes.sql.dialects import consistent
from threads import (
    audience,
    composers,
    operations,
    preferences,
    reading,
    searching,
    shapes,
    waiting,
)
from threads.inputs import (
    Composer,
    Decision,
    Done,
    DraftSubmission,
    FailedSubmission,
    FirstMessage,
    Message,
    Resubmission,
    ThreadUpdate,
)
from threads.models import Cell, Thread

MAX_WAIT = 3600

Sent = TypeVar("Sent", FirstMessage, Message, DraftSubmission)


class ThreadEndpoint(Endpoint):
    def thread(self, path: str, status: int = 200) -> Response:
        with consistent():
            thread = reading.find(self.user, path)
            shape = _with_pending(thread, reading.queue(thread.pk))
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
            shape = audience.as_seen_by(self.user, thread, _with_pending(now.thread, now.queue))
            answer = now.answer and shapes.message(now.answer, whole=True)
            return Response(shape | {"answer": answer}, status)

        return self.later(reply)


class Threads(WaitingEndpoint, QueryEndpoint):
    def get(self, request: Request) -> Response:
        query = self.query
        own = searching.own_threads(self.user, query)
        threads = reading.with_queues(own.select_related("owner"))

        def shape(found: list[Thread]) -> list[Json]:
            if query.select:
                return selected(query, [*found])
            return [_with_pending(thread, vars(thread)["pending"]) for thread in found]

        def fetch(limit: int, before: int, after: Place) -> list[tuple[Json, Place]]:
            order = [*conditions.order(query), F("pk").desc()]
            with consistent():
                places = window(own, order, query, limit, before, after)
                by_id = threads.in_bulk(places)
                return [*zip(shape([by_id[pk] for pk in places]), places.values(), strict=True)]

        if query.sort or query.limit:
            return self.page_by_place(fetch)
        return self.page(threads, "-pk", shape)

    def post(self, request: Request) -> HttpResponseBase:
        sent = _named(FirstMessage.parse(self.body))
        return self.answered(operations.start_thread(self.user, sent), 201, sent.message_id)


class OneThread(WaitingEndpoint):
    def get(self, request: Request, path: str) -> HttpResponseBase:
        if "wait" not in request.query_params:
            return self.thread(path)
        return self.answered(reading.find(self.user, path), 200)

    def patch(self, request: Request, path: str) -> Response:
        operations.update_thread(self.user, path, ThreadUpdate.parse(self.body))
        return self.thread(path)

    def delete(self, request: Request, path: str) -> Response:
        operations.delete_thread(self.user, path)
        return Response(status=204)


class Messages(WaitingEndpoint):
    def get(self, request: Request, path: str) -> Response:
        return self.messages(reading.current(reading.find(self.user, path).pk))

    def post(self, request: Request, path: str) -> HttpResponseBase:
        sent = _named(Message.parse(self.body))
        return self.answered(operations.submit_message(self.user, path, sent), 202, sent.message_id)


class OneMessage(Endpoint):
    def delete(self, request: Request, path: str, message_id: str) -> Response:
        operations.delete_from_message(self.user, path, message_id)
        return Response(status=204)


class Resubmit(WaitingEndpoint):
    def post(self, request: Request, path: str, message_id: str) -> HttpResponseBase:
        again = Resubmission.parse(self.body)
        thread = operations.resubmit_message(self.user, path, message_id, again)
        return self.answered(thread, 202, message_id)


class Withdraw(Endpoint):
    def post(self, request: Request, path: str, message_id: str) -> Response:
        operations.withdraw_message(self.user, path, message_id)
        return Response(status=204)


class Stop(ThreadEndpoint):
    def post(self, request: Request, path: str) -> Response:
        operations.stop_thread(self.user, path)
        return self.thread(path, 202)


class Approvals(WaitingEndpoint):
    def post(self, request: Request, path: str) -> HttpResponseBase:
        return self.answered(
            operations.decide_call(self.user, path, Decision.parse(self.body)), 202
        )


class Change(Endpoint):
    def get(self, request: Request, path: str, message_id: str, node_id: int) -> Response:
        change = reading.change(reading.message(reading.find(self.user, path), message_id), node_id)
        return Response(change | reading.diff(self.user, change))


class Undo(Endpoint):
    def post(self, request: Request, path: str, message_id: str, node_id: int) -> Response:
        operations.undo_change(self.user, path, message_id, node_id)
        return Response(status=204)


class MarkDone(ThreadEndpoint):
    def post(self, request: Request, path: str) -> Response:
        operations.mark_thread_done(self.user, path, Done.parse(self.body).done)
        return self.thread(path)


class Copy(ThreadEndpoint):
    def post(self, request: Request, path: str) -> Response:
        return self.thread(operations.copy_thread(self.user, path).path, 201)


class Failures(ThreadEndpoint):
    def post(self, request: Request, path: str) -> Response:
        operations.record_submission_failure(self.user, path, FailedSubmission.parse(self.body))
        return self.thread(path, 201)


class ComposerView(Endpoint):
    def get(self, request: Request, path: str) -> Response:
        if composers.is_composer(self.user, path):
            composer = composers.read(self.user, composers.node(self.user, path))
        else:
            composer = Composer.parse(reading.find_own(self.user, path).composer)
        return Response(composer.model_dump())

    def patch(self, request: Request, path: str) -> Response:
        return Response(operations.update_composer(self.user, path, self.body).model_dump())


class SubmitComposer(WaitingEndpoint):
    def post(self, request: Request, path: str) -> HttpResponseBase:
        sent = _named(DraftSubmission.parse(self.body))
        return self.answered(
            operations.submit_composer(self.user, path, sent), 202, sent.message_id
        )


class BranchMessages(ThreadEndpoint):
    def get(self, request: Request, path: str, branch_id: int) -> Response:
        return self.messages(
            reading.branch(reading.find_own(self.user, path), branch_id).cells.all()
        )


class ReturnToBranch(ThreadEndpoint):
    def post(self, request: Request, path: str, branch_id: int) -> Response:
        operations.return_to_branch(self.user, path, branch_id)
        return self.thread(path)


class Witnesses(Endpoint):
    def get(self, request: Request, path: str) -> Response:
        cells = reading.current(reading.find(self.user, path).pk).exclude(witness="")
        return Response(dict(cells.order_by("position").values_list("message_id", "witness")))


class Events(Endpoint):
    def get(self, request: Request, path: str) -> StreamingHttpResponse:
        thread = reading.find(self.user, path)
        return self.events(thread.pk, audience.watch(self.user, thread))


class Notifications(Endpoint):
    def get(self, request: Request) -> Response:
        return self.page(reading.notifications(self.user), "-pk", shapes.notifications)


class ReadAll(Endpoint):
    def post(self, request: Request) -> Response:
        operations.mark_all_read(self.user)
        return Response(status=204)


class Settings(Endpoint):
    def get(self, request: Request) -> Response:
        return Response(preferences.read(self.user).model_dump())

    def patch(self, request: Request) -> Response:
        return Response(preferences.update(self.user, self.body).model_dump())


def _named(sent: Sent) -> Sent:
    """With an id, by which its answer can be found."""
    return sent.model_copy(update={"message_id": sent.message_id or secrets.token_hex(8)})


def _with_pending(thread: Thread, queue: list[Cell]) -> Json:
    return shapes.thread(thread) | {"pending": [shapes.message(cell) for cell in queue]}
