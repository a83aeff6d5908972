"""The responses that the page and the API share."""

from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.db import connections
from django.http import HttpResponse, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from nodes.access import User
from nodes.errors import BadInput
from nodes.sql.dialects import consistent
from threads import reading
from threads.changes import placing
from threads.transfer.outgoing import archives, describing, markdown


def thread(user: User, path: str, form: str) -> HttpResponse:
    if form not in ("md", "json"):
        raise BadInput(_("A chat is exported as “md” or as “json”."))
    with consistent():
        record = describing.thread(user, reading.find(user, path))
    headers = _saved_as(f"{placing.slug(record.name)}.{form}")
    if form == "md":
        return HttpResponse(markdown.of(record), "text/markdown; charset=utf-8", headers=headers)
    return HttpResponse(record.model_dump_json(indent=1), "application/json", headers=headers)


def account(user: User) -> StreamingHttpResponse:
    headers = _saved_as(f"meshthreads-{user.username}-{timezone.now():%Y-%m-%d}.zip")
    return StreamingHttpResponse(_sent(archives.chunks(user)), "application/zip", headers=headers)


async def _sent(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    def following() -> bytes | None:
        try:
            return next(chunks, None)
        finally:
            connections.close_all()  # A slow download must not keep one from the pool.

    while (chunk := await sync_to_async(following)()) is not None:
        yield chunk


def _saved_as(name: str) -> dict[str, str]:
    disposition = content_disposition_header(True, name) or ""
    return {"Content-Disposition": disposition, "Cache-Control": "no-store"}
