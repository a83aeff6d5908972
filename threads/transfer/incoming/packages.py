"""An export as it was downloaded: one JSON file, or a zip. Nothing is unpacked to disk."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from django.utils.translation import gettext as _

from nodes import paths
from nodes.errors import BadInput, Refusal, TooLarge
from nodes.inputs import storable
from threads.transfer import formats
from threads.transfer.incoming import values
from threads.transfer.incoming.values import Damaged

MAX_UNPACKED = 20 * 2**30
MAX_RATIO = 100  # Of unpacked to packed bytes. Chats reach about 10.
ANY_RATIO = 256 * 2**20  # Up to this size.
CHECKING = 0.15  # The share of the time that the first pass takes.

_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")
_FILE_ID = re.compile(r"file[-_][A-Za-z0-9]+|[0-9a-f]{64}$")
_ZIP_FAULTS = (BadZipFile, EOFError, zlib.error, NotImplementedError)


def is_record(value: Any) -> bool:
    return isinstance(value, dict) and "meshthreads" in value and "kind" in value


class Package:
    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self._name = file, name
        self._zip: ZipFile | None = None
        self._files: dict[str, ZipInfo] = {}
        self._real_names: dict[str, Any] = {}
        self._sizes = {name: file.seek(0, os.SEEK_END)}  # Of the files that hold conversations.
        self.unread: list[tuple[str, str]] = []  # Others that might have, and why they do not.
        self.fraction = 0.0
        file.seek(0)
        if file.read(2) == b"PK":
            self._open_zip()

    def check(self) -> Iterator[None]:
        """Refuse a damaged export before any of it is stored. Yields as it goes."""
        yield from self._through(values.check, 0, CHECKING)
        if not any(map(self._holds_conversations, self._sizes)):
            sentence = _(
                "“%(name)s” holds no chats from ChatGPT, Claude, Open WebUI, LibreChat or "
                "MeshThreads."
            )
            raise BadInput(sentence % {"name": self._name})

    def values(self) -> Iterator[Any]:
        return self._through(values.each_in, CHECKING, 1 - CHECKING)

    def has(self, file_id: str) -> bool:
        return file_id in self._files

    def name_of(self, file_id: str) -> str:
        stored = paths.last(self._files[file_id].filename)
        return storable(str(self._real_names.get(stored) or stored))

    @contextmanager
    def open(self, file_id: str) -> Iterator[IO[bytes]]:
        if not self.has(file_id):
            raise BadInput(_("The export does not hold its bytes."))
        with self._member(self._files[file_id].filename) as file:
            yield file

    def _through(self, read: Any, start: float, share: float) -> Iterator[Any]:
        passed, total = 0, sum(self._sizes.values()) or 1
        for member, size in self._sizes.items():
            with self._member(member) as file:
                for each in read(file):
                    self.fraction = start + share * (passed + file.tell()) / total
                    yield each
            passed += size

    def _open_zip(self) -> None:
        try:
            self._zip = ZipFile(self._file)
        except (*_ZIP_FAULTS, ValueError):
            raise _refusal("truncated", self._name) from None
        members = [each for each in self._zip.infolist() if not each.is_dir()]
        _refuse_unsafe(members, self._name, self._sizes.pop(self._name))
        for member in sorted(members, key=lambda each: each.filename):
            name = paths.last(member.filename)
            if found := _FILE_ID.match(name):
                self._files.setdefault(found[0], member)
            elif _may_hold_json(name, member.file_size):
                try:
                    if name == "conversation_asset_file_names.json":
                        with self._member(member.filename) as file:
                            names = next(values.each_in(file), None)
                        self._real_names = names if isinstance(names, dict) else {}
                    elif _is_main(name) or self._holds_conversations(member.filename):
                        self._sizes[member.filename] = member.file_size
                except Refusal as refusal:
                    self.unread.append((name, str(refusal)))

    def _holds_conversations(self, member: str) -> bool:
        with self._member(member) as file:
            first = (getattr(v, "beginning", v) for v in islice(values.each_in(file), 100))
            return any(is_record(value) or formats.reader_of(value) for value in first)

    @contextmanager
    def _member(self, name: str) -> Iterator[IO[bytes]]:
        try:
            self._file.seek(0)
            with self._zip.open(name) if self._zip else nullcontext(self._file) as file:
                yield file
        except Damaged as damaged:
            raise _refusal(damaged.cause, name) from None
        except _ZIP_FAULTS:
            raise _refusal("truncated", name) from None


def _may_hold_json(name: str, size: int) -> bool:
    """Only JSON Lines can be empty and whole. macOS adds a `._` file beside each."""
    return name.lower().endswith((".json", ".jsonl") if size else ".json") and name[:2] != "._"


def _is_main(name: str) -> bool:
    return bool(_CONVERSATIONS.fullmatch(name)) or name in ("documents.jsonl", "threads.jsonl")


def _refuse_unsafe(members: list[ZipInfo], name: str, packed: int) -> None:
    """A deflated member cannot unpack to more than it declares. With other methods it can."""
    limit = min(max(ANY_RATIO, MAX_RATIO * packed), MAX_UNPACKED)
    if sum(member.file_size for member in members) > limit:
        sentence = _("“%(name)s” unpacks to more than the limit of %(unpacked)d MB.")
        raise TooLarge(sentence % {"name": name, "unpacked": limit // 2**20})
    if any(member.flag_bits & 1 for member in members):
        sentence = _("“%(name)s” is encrypted. Save a copy without the password.")
        raise BadInput(sentence % {"name": name})
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        sentence = _("“%(name)s” uses an unusual compression. Pack it again as a plain zip.")
        raise BadInput(sentence % {"name": name})
    if any(not 0 <= member.header_offset < packed for member in members):
        raise _refusal("truncated", name)


def _refusal(cause: values.Cause, name: str) -> Refusal:
    sentences = {
        "truncated": _("“%(name)s” is truncated or damaged. Download the export again."),
        "malformed": _("“%(name)s” is not valid JSON. Import the export’s zip or its JSON file."),
        "misencoded": _("“%(name)s” is neither a zip nor JSON in UTF-8 or UTF-16."),
        "heavy": _("“%(name)s” holds a text that is longer than the limit of %(limit)d MB."),
    }
    return BadInput(sentences[cause] % {"name": name, "limit": values.MAX_BYTES // 2**20})
