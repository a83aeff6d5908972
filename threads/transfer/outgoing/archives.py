"""A whole account as a zip, made while it is sent."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any, cast
from zipfile import ZIP_DEFLATED, ZipFile

from django.db.models import Q, QuerySet

from nodes import access
from nodes import operations as nodes
from nodes.access import User
from nodes.files.contents import FILE
from nodes.models import Blob, MeshNode, Version
from nodes.sql.dialects import consistent
from nodes.sql.subtrees import within
from threads import composers
from threads.inputs import Composer
from threads.models import Thread
from threads.transfer import records
from threads.transfer.outgoing import describing

CHUNK = 2**18


class _Outlet:
    """All that `ZipFile` needs of a stream."""

    def __init__(self) -> None:
        self.held = BytesIO()
        self.write, self.flush = self.held.write, self.held.flush

    def taken(self) -> bytes:
        data = self.held.getvalue()
        self.held.seek(0)
        self.held.truncate()
        return data


def chunks(user: User) -> Iterator[bytes]:
    """No query stays open from one chunk to the next. If it fails, the zip gets no ending."""
    outlet = _Outlet()
    archive = ZipFile(cast(Any, outlet), "w", ZIP_DEFLATED, compresslevel=1)
    for name, pieces in _members(user):
        with archive.open(name, "w", force_zip64=True) as member:
            for piece in pieces:
                for start in range(0, len(piece), CHUNK):
                    member.write(piece[start : start + CHUNK])
                    if outlet.held.tell() >= CHUNK:
                        yield outlet.taken()
    archive.close()
    yield outlet.taken()


def _members(user: User) -> Iterator[tuple[str, Iterator[bytes]]]:
    files: dict[str, tuple[int, int]] = {}
    yield "documents.jsonl", map(_line, _documents(user, files))
    for digest, (node, number) in files.items():
        version = Version.objects.filter(node=node, number=number).values("blob")
        for data in Blob.objects.filter(pk__in=version).values_list("data", flat=True):
            yield f"files/{digest}", iter([bytes(data)])
    yield "threads.jsonl", map(_line, _threads(user))


def _documents(user: User, files: dict[str, tuple[int, int]]) -> Iterator[records.Record]:
    """What lies in the user's home, and what they made elsewhere and can still read."""
    mine = MeshNode.objects.filter(within(user.username) | Q(owner=user.pk), access.readable(user))
    plain = mine.exclude(node_type__in=nodes.MANAGED).exclude(path__contains="/_")
    for node in _each(plain.defer("content")):
        for version in describing.versions(user, node):
            if version.node_type == FILE:
                files[version.content["sha256"]] = node.pk, version.number
            yield version
    for node in _each(mine.filter(owner=user.pk, node_type=composers.NODE_TYPE)):
        if node.content:
            about, composer = composers.subject(user, node.path), Composer.parse(node.content)
            yield records.Draft(user=user.username, about=about, composer=composer)


def _threads(user: User) -> Iterator[records.Record]:
    own = Thread.objects.filter(owner=user.pk, parent=None)
    for pk in list(own.order_by("pk").values_list("pk", flat=True)):
        with consistent():
            readable = access.only_readable(user, own.filter(pk=pk))
            found = [describing.thread(user, thread) for thread in readable]
        yield from found


def _each(rows: QuerySet[MeshNode]) -> Iterator[MeshNode]:
    """By path, so that a folder comes before what is in it."""
    found = list(rows.order_by("path")[:500])
    while found:
        yield from found
        found = list(rows.filter(path__gt=found[-1].path).order_by("path")[:500])


def _line(record: records.Record) -> bytes:
    return f"{record.model_dump_json()}\n".encode()
