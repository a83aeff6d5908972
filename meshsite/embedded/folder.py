"""The data folder, which only its owner may read."""

import fcntl
import secrets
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
        return file.read_text().strip()
