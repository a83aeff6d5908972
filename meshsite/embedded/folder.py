"""The data folder, which only its owner may read."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(file: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold `file` against other processes. The system lets go when this one dies."""
    with file.open("a") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


def private_file(file: Path) -> Path:
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    if not file.exists():  # Closing a descriptor of an open SQLite file would drop its locks.
        file.touch(0o600)
    return file


def generated_secret(folder: Path) -> str:
    file = private_file(folder / "secret")
    with locked(file):
        if not file.read_text():
            file.write_text(secrets.token_urlsafe(50))
            _flush(file)  # Before any key is sealed under it.
        return file.read_text().strip()


def keep_secret(folder: Path, secret: str) -> None:
    with replaced_at_once(folder / "secret") as draft:
        draft.write_text(secret)


@contextmanager
def replaced_at_once(file: Path) -> Iterator[Path]:
    """A private draft to write, which becomes `file` only once all of it is on the disk."""
    with tempfile.TemporaryDirectory(".partial", f"{file.name}.", file.parent) as beside:
        yield (draft := private_file(Path(beside, file.name)))
        _flush(draft)
        draft.replace(file)
        _flush(file.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
