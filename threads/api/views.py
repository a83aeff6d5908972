"""The thread endpoints. Each parses, calls one operation or read, and shapes the result."""

from functools import partial

from django.db.models import F
from django.http import HttpResponseBase, StreamingHttpResponse
from rest_framework.request import Request
from rest_framework.response import Response

from nodes import access
from nodes.api.base import Endpoint
from nodes.api.docs import EVENTS, Selection, doc
from nodes.patches import Json
from nodes.search import conditions
from nodes.search.api import QueryEndpoint, selected
from nodes.search.keyset import Place
from nodes.search.run import window
from nodes.sql.dialects import consistent
from threads import audience, composers, operations, reading, searching
from threads.api import docs
from threads.api.base import ThreadEndpoint, WaitingEndpoint, with_id, with_pending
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
from threads.models import Thread


class Threads(WaitingEndpoint, QueryEndpoint):
    @doc("List your threads", list[docs.Thread | Selection], reads="q")
    def get(self, request: Request) -> Response:
        query = self.query
        own = searching.own_threads(self.user, query)
        threads = reading.with_queues(own.select_related("owner"))

        def shape(found: list[Thread]) -> list[Json]:
            if query.select:
                return selected(query, [*found])
            return [with_pending(thread, vars(thread)["pending"]) for thread in found]

        def fetch(limit: int, before: int, after: Place) -> list[tuple[Json, Place]]:
            order = [*conditions.order(query), F("pk").desc()]
            with consistent():
                places = window(
                    own.filter(access.readable(self.user)), order, query, limit, before, after
                )
                by_id = threads.in_bulk(places)
                return [*zip(shape([by_id[pk] for pk in places]), places.values(), strict=True)]

        if query.sort or query.limit:
            return self.page_by_place(fetch)
        return self.page(threads, "-pk", shape, partial(access.first_readable, self.user))

    @doc("Start a thread", docs.Thread, 201, takes=FirstMessage, reads="wait")
    def post(self, request: Request) -> HttpResponseBase:
        sent = with_id(FirstMessage.parse(self.body))
        return self.answered(operations.start_thread(self.user, sent), 201, sent.message_id)


class OneThread(WaitingEndpoint):
    @doc("Get a thread, or wait for its round", docs.Thread, reads="wait")
    def get(self, request: Request, path: str) -> HttpResponseBase:
        if "wait" not in request.query_params:
            return self.thread(path)
        return self.answered(reading.find(self.user, path), 200)

    @doc("Rename a thread, pin it, or mark it as read", docs.Thread, takes=ThreadUpdate)
    def patch(self, request: Request, path: str) -> Response:
        operations.update_thread(self.user, path, ThreadUpdate.parse(self.body))
        return self.thread(path)

    @doc("Delete a thread")
    def delete(self, request: Request, path: str) -> Response:
        operations.delete_thread(self.user, path)
        return Response(status=204)


class Messages(WaitingEndpoint):
    @doc("List the messages, oldest first", list[docs.ThreadMessage])
    def get(self, request: Request, path: str) -> Response:
        return self.messages(reading.current(reading.find(self.user, path).pk))

    @doc("Queue a message", docs.Thread, 202, takes=Message, reads="wait")
    def post(self, request: Request, path: str) -> HttpResponseBase:
        sent = with_id(Message.parse(self.body))
        return self.answered(operations.submit_message(self.user, path, sent), 202, sent.message_id)


class OneMessage(Endpoint):
    @doc("Delete a message and all after it")
    def delete(self, request: Request, path: str, message_id: str) -> Response:
        operations.delete_from_message(self.user, path, message_id)
        return Response(status=204)


class Resubmit(WaitingEndpoint):
    @doc("Run a message again", docs.Thread, 202, takes=Resubmission, reads="wait")
    def post(self, request: Request, path: str, message_id: str) -> HttpResponseBase:
        again = Resubmission.parse(self.body)
        thread = operations.resubmit_message(self.user, path, message_id, again)
        return self.answered(thread, 202, message_id)


class Withdraw(Endpoint):
    @doc("Take a message out of the queue")
    def post(self, request: Request, path: str, message_id: str) -> Response:
        operations.withdraw_message(self.user, path, message_id)
        return Response(status=204)


class Stop(ThreadEndpoint):
    @doc("Stop the round", docs.Thread, 202)
    def post(self, request: Request, path: str) -> Response:
        operations.stop_thread(self.user, path)
        return self.thread(path, 202)


class Approvals(WaitingEndpoint):
    @doc("Approve or deny a tool call", docs.Thread, 202, takes=Decision, reads="wait")
    def post(self, request: Request, path: str) -> HttpResponseBase:
        return self.answered(
            operations.decide_call(self.user, path, Decision.parse(self.body)), 202
        )


class Change(Endpoint):
    @doc("Show what an answer changed in a node", docs.ChangeWithDiff)
    def get(self, request: Request, path: str, message_id: str, node_id: int) -> Response:
        change = reading.change(reading.message(reading.find(self.user, path), message_id), node_id)
        return Response(change | reading.diff(self.user, change))


class Undo(Endpoint):
    @doc("Take back what an answer changed in a node")
    def post(self, request: Request, path: str, message_id: str, node_id: int) -> Response:
        operations.undo_change(self.user, path, message_id, node_id)
        return Response(status=204)


class MarkDone(ThreadEndpoint):
    @doc("Mark a thread as done, or reopen it", docs.Thread, takes=Done)
    def post(self, request: Request, path: str) -> Response:
        operations.mark_thread_done(self.user, path, Done.parse(self.body).done)
        return self.thread(path)


class Copy(ThreadEndpoint):
    @doc("Copy a thread into your home", docs.Thread, 201)
    def post(self, request: Request, path: str) -> Response:
        return self.thread(operations.copy_thread(self.user, path).path, 201)


class Failures(ThreadEndpoint):
    @doc("Record a message that could not be sent", docs.Thread, 201, takes=FailedSubmission)
    def post(self, request: Request, path: str) -> Response:
        operations.record_submission_failure(self.user, path, FailedSubmission.parse(self.body))
        return self.thread(path, 201)


class ComposerView(Endpoint):
    @doc("Get the draft", Composer)
    def get(self, request: Request, path: str) -> Response:
        if composers.is_composer(self.user, path):
            composer = composers.read(self.user, composers.node(self.user, path))
        else:
            composer = Composer.parse(reading.find_own(self.user, path).composer)
        return Response(composer.model_dump())

    @doc("Merge fields into the draft", Composer, takes=Composer)
    def patch(self, request: Request, path: str) -> Response:
        return Response(operations.update_composer(self.user, path, self.body).model_dump())


class SubmitComposer(WaitingEndpoint):
    @doc("Queue the draft and empty it", docs.Thread, 202, takes=DraftSubmission, reads="wait")
    def post(self, request: Request, path: str) -> HttpResponseBase:
        sent = with_id(DraftSubmission.parse(self.body))
        return self.answered(
            operations.submit_composer(self.user, path, sent), 202, sent.message_id
        )


class BranchMessages(ThreadEndpoint):
    @doc("List the messages of an earlier branch", list[docs.ThreadMessage])
    def get(self, request: Request, path: str, branch_id: int) -> Response:
        return self.messages(
            reading.branch(reading.find_own(self.user, path), branch_id).cells.all()
        )


class ReturnToBranch(ThreadEndpoint):
    @doc("Make an earlier branch current", docs.Thread)
    def post(self, request: Request, path: str, branch_id: int) -> Response:
        operations.return_to_branch(self.user, path, branch_id)
        return self.thread(path)


class Witnesses(Endpoint):
    @doc("Get each message’s history witness, by id", dict[str, str])
    def get(self, request: Request, path: str) -> Response:
        cells = reading.current(reading.find(self.user, path).pk).exclude(witness="")
        return Response(dict(cells.order_by("position").values_list("message_id", "witness")))


class Events(Endpoint):
    @doc("Follow a thread", EVENTS, reads="items")
    def get(self, request: Request, path: str) -> StreamingHttpResponse:
        thread = reading.find(self.user, path)
        items = bool(self._number("items", 0, 1))
        return self.events(thread.pk, audience.watch(self.user, thread, items=items))
