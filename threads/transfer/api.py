from datetime import datetime

from django.http import HttpResponseBase
from rest_framework.request import Request
from rest_framework.response import Response

from nodes.api.base import Endpoint
from nodes.api.docs import BYTES, Shape, doc
from threads.transfer import jobs, receiving, uploads
from threads.transfer.incoming.reports import Counts
from threads.transfer.models import ImportStatus
from threads.transfer.outgoing import downloads


class Import(Shape):
    id: int
    name: str
    status: ImportStatus
    size: int
    received: int
    progress: float
    error: str | None
    report: Counts
    created_at: datetime


class Imports(Endpoint):
    @doc("List your imports", list[Import])
    def get(self, request: Request) -> Response:
        return self.page(uploads.own(self.user), "-id", lambda found: [*map(uploads.shape, found)])

    @doc("Upload an export, or begin to", Import, 202, takes=BYTES, reads="name size")
    def post(self, request: Request) -> Response:
        return Response(uploads.shape(receiving.begin(self.user, request._request)), 202)


class OneImport(Endpoint):
    @doc("Get an import’s progress and report", Import)
    def get(self, request: Request, import_id: int) -> Response:
        jobs.nudge(job := uploads.find(self.user, import_id))
        return Response(uploads.shape(job))

    @doc("Upload the next piece of an export", Import, 202, takes=BYTES, reads="offset")
    def patch(self, request: Request, import_id: int) -> Response:
        job = receiving.append(self.user, import_id, request._request)
        return Response(uploads.shape(job), 202)


class Cancel(Endpoint):
    @doc("Cancel an import", Import)
    def post(self, request: Request, import_id: int) -> Response:
        return Response(uploads.shape(uploads.cancel(self.user, import_id)))


class ThreadExport(Endpoint):
    @doc("Export a thread", BYTES)
    def get(self, request: Request, path: str, form: str) -> HttpResponseBase:
        return downloads.thread(self.user, path, form)


class AccountExport(Endpoint):
    @doc("Export your account as a zip", BYTES)
    def get(self, request: Request) -> HttpResponseBase:
        return downloads.account(self.user)
