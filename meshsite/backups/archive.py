"""The file: a ZIP of a manifest and, for each table, its rows as MessagePack arrays.

Values are as SQLite holds them, so times, decimals and JSON are text. PostgreSQL reads that too.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import IO, Any
from uuid import UUID
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import msgpack
from django.core.management import CommandError
from pydantic import BaseModel, ValidationError

FORMAT = 1  # Later releases must go on reading every format.
MANIFEST = "meshthreads-backup.json"
BATCH_ROWS, BATCH_BYTES = 2000, 4 * 2**20

Row = Sequence[Any]
Migration = tuple[str, str]  # Its app and name.


class Table(BaseModel):
    name: str
    columns: list[str]
    rows: int = 0
    last_id: int = 0  # The highest that was ever given out. Other rows may still remember it.


class _Header(BaseModel):
    format: int


class Manifest(_Header):
    made_at: datetime
    migrations: list[Migration]
    tables: list[Table]
    secret: str | None  # The site's, which its stored keys and logins depend on.
    secret_digest: str


def writing(file: IO[bytes]) -> ZipFile:
    return ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1)


def write_rows(archive: ZipFile, table: Table, rows: Iterable[Row]) -> None:
    packer = msgpack.Packer(default=_as_text, autoreset=False)
    with archive.open(f"tables/{table.name}", "w", force_zip64=True) as member:
        for row in rows:
            packer.pack(row)
            table.rows += 1
            if len(packer.getbuffer()) > 2**16:
                member.write(packer.getbuffer())
                packer.reset()
        member.write(packer.getbuffer())


def write_manifest(archive: ZipFile, manifest: Manifest) -> None:
    archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))


@contextmanager
def reading(file: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Only a file that is whole, down to each checksum."""
    with _naming_faults(file):
        archive = ZipFile(file)
    with archive:
        if MANIFEST not in archive.namelist():
            raise CommandError(f"{file} is not a MeshThreads backup.")
        with _naming_faults(file):
            if _Header.model_validate_json(text := archive.read(MANIFEST)).format > FORMAT:
                raise CommandError(f"{file} is from a later release of MeshThreads. Upgrade first.")
            manifest = Manifest.model_validate_json(text)
            for table in manifest.tables:
                if sum(map(len, batches(archive, table))) != table.rows:
                    raise BadZipFile
        yield archive, manifest


def batches(archive: ZipFile, table: Table) -> Iterator[list[Row]]:
    with archive.open(f"tables/{table.name}") as member:
        limits = {"max_buffer_size": 2**30, "max_array_len": len(table.columns), "max_map_len": 0}
        rows = msgpack.Unpacker(member, read_size=2**16, **limits)
        batch, start = [], 0
        for row in rows:
            batch.append(row)
            if len(batch) == BATCH_ROWS or rows.tell() - start > BATCH_BYTES:
                yield batch
                batch, start = [], rows.tell()
        if batch:
            yield batch


def is_backup(file: Path) -> bool:
    """By its first member's name, so that one which was cut short is known too."""
    with file.open("rb") as opened:
        start = opened.read(37)
    return start.startswith(b"PK\x03\x04") and start.endswith(b"tables/")


@contextmanager
def _naming_faults(file: Path) -> Iterator[None]:
    try:
        with file.open("rb"):
            pass
    except OSError as error:
        raise CommandError(f"{file} cannot be read: {error.strerror}.") from None
    try:
        yield
    except (
        *(BadZipFile, zlib.error, EOFError, OSError, KeyError, RuntimeError, TypeError),
        *(ValidationError, ValueError, msgpack.UnpackException),
    ):
        what = "is cut short or damaged" if is_backup(file) else "is not a MeshThreads backup"
        raise CommandError(f"{file} {what}.") from None


def _as_text(value: object) -> str:
    match value:
        case datetime():
            return str(value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value)
        case date() | Decimal():
            return str(value)
        case UUID():
            return value.hex
    raise TypeError(f"A backup has no form for {type(value).__name__}.")
