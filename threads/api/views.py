"""The thread endpoints. Each parses, calls one operation or read, and shapes the result."""

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from rest_framework.request import Request
from rest_framework.response import Response

from nodes.api.base import Endpoint
from nodes.patches import Json
from nodes.search import conditions
from nodes.search.api import QueryEndpoint, selected
from nodes.search.run import window
from nodes.sql.dialects import consistent
from threads import audience, composers, operations, reading, searching, shapes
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


class Threads(ThreadEndpoint, QueryEndpoint):
    def get(self, request: Request) -> Response:
        query = self.query
        threads = searching.own_threads(self.user, query).select_related("owner")
        threads = reading.with_queues(threads)

        def shape(found: list[Thread]) -> list[Json]:
            if query.select:
                return selected(query, [*found])
            return [_with_pending(thread, vars(thread)["pending"]) for thread in found]

        if not (query.sort or query.limit):
            return self.page(threads, "-pk", shape)
        ordered = threads.order_by(*conditions.order(query), "-pk")
        return self.page_by_offset(lambda *page: shape(window(ordered, query, *page)))

    def post(self, request: Request) -> Response:
        thread = operations.start_thread(self.user, FirstMessage.parse(self.body))
        return self.thread(thread.path, 201)


class OneThread(ThreadEndpoint):
    def get(self, request: Request, path: str) -> Response:
        return self.thread(path)

    def patch(self, request: Request, path: str) -> Response:
        operations.update_thread(self.user, path, ThreadUpdate.parse(self.body))
        return self.thread(path)

    def delete(self, request: Request, path: str) -> Response:
        operations.delete_thread(self.user, path)
        return Response(status=204)


class Messages(ThreadEndpoint):
    def get(self, request: Request, path: str) -> Response:
        return self.messages(reading.current(reading.find(self.user, path).pk))

    def post(self, request: Request, path: str) -> Response:
        operations.submit_message(self.user, path, Message.parse(self.body))
        return self.thread(path, 202)


class OneMessage(Endpoint):
    def delete(self, request: Request, path: str, message_id: str) -> Response:
        operations.delete_from_message(self.user, path, message_id)
        return Response(status=204)


class Resubmit(ThreadEndpoint):
    def post(self, request: Request, path: str, message_id: str) -> Response:
        operations.resubmit_message(self.user, path, message_id, Resubmission.parse(self.body))
        return self.thread(path, 202)


class Stop(ThreadEndpoint):
    def post(self, request: Request, path: str) -> Response:
        operations.stop_thread(self.user, path)
        return self.thread(path, 202)


class Approvals(ThreadEndpoint):
    def post(self, request: Request, path: str) -> Response:
        operations.decide_call(self.user, path, Decision.parse(self.body))
        return self.thread(path, 202)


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


class SubmitComposer(ThreadEndpoint):
    def post(self, request: Request, path: str) -> Response:
        thread = operations.submit_composer(self.user, path, DraftSubmission.parse(self.body))
        return self.thread(thread.path, 202)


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
        return self.events(audience.watch(self.user, reading.find(self.user, path)))


class Notifications(Endpoint):
    def get(self, request: Request) -> Response:
        return self.page(reading.notifications(self.user), "-pk", shapes.notifications)


class ReadAll(Endpoint):
    def post(self, request: Request) -> Response:
        operations.mark_all_read(self.user)
        return Response(status=204)


def _with_pending(thread: Thread, queue: list[Cell]) -> Json:
    return shapes.thread(thread) | {"pending": [shapes.message(cell) for cell in queue]}
