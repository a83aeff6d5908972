"""Reading an upload as a file, straight from its pieces."""

import os
from io import BufferedReader, RawIOBase
from typing import Any

from threads.transfer import jobs
from threads.transfer.models import Import


def opened(job: Import) -> BufferedReader:
    return BufferedReader(_Pieces(job))


class _Pieces(RawIOBase):
    def __init__(self, job: Import) -> None:
        self._pieces, self._size = job.pieces.order_by("-offset"), job.size
        self._position, self._start, self._data = 0, 0, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        if origin + offset < 0:
            raise OSError("before the start")
        self._position = origin + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if not 0 <= self._position - self._start < len(self._data):
            piece = self._pieces.filter(offset__lte=self._position).first()
            if piece is None or piece.offset + len(piece.data) <= self._position:
                raise jobs.Ended
            self._start, self._data = piece.offset, bytes(piece.data)
        start = self._position - self._start
        data = self._data[start : start + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
