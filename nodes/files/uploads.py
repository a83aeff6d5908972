"""Turning uploaded bytes into a node, or into a new version of one."""

import hashlib
import secrets
import threading
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import PurePosixPath
from typing import NamedTuple, Protocol

from django.db import connections, transaction
from django.utils.translation import gettext as _

from nodes import access, operations, paths, sharing
from nodes.access import Role, User
from nodes.errors import Conflict, TooLarge, TooMany
from nodes.files import contents, extraction
from nodes.files.contents import FILE
from nodes.inputs import storable
from nodes.models import Blob, Grant, MeshNode
from nodes.operations import DOCUMENT, FOLDER, NodeFields
from nodes.patches import Json
from nodes.search import index

MAX_BYTES = 50 * 2**20
MAX_DOCUMENT_BYTES = 2**20  # Larger Markdown stays a file, since no editor would be usable.
ATTACHMENTS = "Uploads"
PATIENCE_SECONDS = 300

_turns = threading.BoundedSemaphore(2)  # Bounds the memory of a process and its readers.


class Source(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Upload(NamedTuple):
    node_type: str
    content: Json
    blob: Blob | None = None

    def stored(self, name: str) -> NodeFields:
        if self.blob:
            self.blob.save(force_insert=True)
        return NodeFields(node_type=self.node_type, name=name[:255], content=self.content)


def put(
    user: User, path: str, source: Source, version: int | None = None, encoding: str = ""
) -> tuple[MeshNode, bool]:
    """Create or replace the file at `path`. Returns it, and whether it is new."""
    path = paths.checked(path)
    _replaceable(user, path, version)  # Now too, so that a refusal need not wait for the reading.
    with read(source, paths.last(path), encoding) as upload, transaction.atomic():
        operations.lock_partitions(path)
        old = _replaceable(user, path, version)
        if old and upload.blob and old.content | {"blob": upload.blob.key} == upload.content:
            return old, False
        return operations.put(user, path, upload.stored(old.name if old else ""), version)


def add(user: User, folder: str, name: str, source: Source) -> MeshNode:
    """Put a file into `folder`, under another name if its own is taken."""
    access.find(access.node_at, user, folder, Role.EDITOR)
    with read(source, name) as upload, transaction.atomic():
        operations.lock_partitions(folder)
        return _create(user, folder, name, upload)


def attach(user: User, name: str, source: Source) -> MeshNode:
    """Keep a file for a message. Like a chat, it stays private when the home is shared."""
    folder = f"{user.username}/{ATTACHMENTS}"
    with read(source, name) as upload, transaction.atomic():
        operations.lock_partitions(folder)
        if not access.node_at(folder):
            sharing.close(operations.create(user, folder, NodeFields(node_type=FOLDER)), user)
        node = _create(user, folder, name, upload)
        if not Grant.objects.filter(node__path=folder, kind=Grant.Kind.PRIVATE).exists():
            sharing.close(node, user)  # The user has a folder of that name for other things.
        return node


def delete_unused() -> None:
    """Delete the bytes that no version refers to any more."""
    Blob.objects.filter(versions=None).delete()


def too_large(name: str) -> TooLarge:
    sentence = _("“%(name)s” is larger than the limit of %(limit)d MB.")
    return TooLarge(sentence % {"name": name, "limit": MAX_BYTES // 2**20})


def _replaceable(user: User, path: str, version: int | None) -> MeshNode | None:
    access.require(user, path, Role.EDITOR)
    if not access.node_at(path):
        operations.refuse_misplaced(path, FILE)
        return None
    node = access.find(access.node_at, user, path)
    if node.node_type not in (FILE, DOCUMENT):
        sentence = _("“%(path)s” is not a file. Upload to a path that ends in the file’s name.")
        raise Conflict(sentence % {"path": path})
    operations.refuse_stale(node, version)
    return node


def _create(user: User, folder: str, name: str, upload: Upload) -> MeshNode:
    stem, suffix = PurePosixPath(name).stem, PurePosixPath(name).suffix
    for number in count(1):
        free = name if number == 1 else f"{stem} ({number}){suffix}"
        # A segment cannot start with "_", but the name of `__init__.py` can.
        path = paths.checked(f"{folder}/{free.lstrip('_') or number}")
        if not access.node_at(path):
            break
    return operations.create(user, path, upload.stored(free))


@contextmanager
def read(source: Source, name: str, encoding: str = "") -> Iterator[Upload]:
    connections.close_all()  # Waiting and reading must not keep one from the pool.
    if not _turns.acquire(timeout=PATIENCE_SECONDS):
        raise TooMany(_("Too many files are being read. Try again in a moment."))
    try:
        if len(data := source.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise too_large(name)
        upload = _upload(data, name, encoding)
        with index.split_ahead(upload.content["text"]):
            yield upload
    finally:
        _turns.release()


def _upload(data: bytes, name: str, encoding: str) -> Upload:
    reading = extraction.read(data, name, encoding)
    text = storable(reading.text)
    editable = reading.media_type == "text/markdown" and len(data) <= MAX_DOCUMENT_BYTES
    if editable and text.encode() == data:  # Its download will still be these bytes.
        return Upload(DOCUMENT, {"text": text})
    content: Json = {
        "text": text,
        "media_type": reading.media_type,
        "size": len(data),
        "sha256": hashlib.sha256(data).hexdigest(),
        "warnings": [extraction.WARNINGS[caveat] for caveat in reading.caveats],
        "blob": secrets.token_hex(16),
        **reading.details,
    }
    blob = Blob(
        key=content["blob"],
        digest=contents.digest(content),
        picture_type=reading.picture_type,
        picture=b64decode(reading.picture),
        data=data,
    )
    return Upload(FILE, content, blob)
