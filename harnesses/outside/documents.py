"""What a model gets of a file from outside: the same as of an upload."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from mimetypes import guess_extension
from typing import TypeVar

from harnesses.contract import Image, ToolResult
from nodes.errors import BadInput
from nodes.files import extraction

T = TypeVar("T")

# Each waits for a child process, so this also bounds how many of those there are.
_readers = ThreadPoolExecutor(2, "outside")


async def read(data: bytes, media_type: str, charset: str = "") -> ToolResult:
    name = f"file{guess_extension(media_type) or ''}"
    try:
        reading = await in_turn(partial(extraction.read, data, name, charset))
    except BadInput:
        if not charset:
            raise
        return await read(data, media_type)  # Servers name wrong ones, and such as "binary".
    warnings = [f"[{extraction.WARNINGS[caveat]}]" for caveat in reading.caveats]
    if reading.picture:
        picture = Image(reading.picture_type, reading.picture)
        return ToolResult(True, "\n".join([*warnings, "[An image.]"]), [picture])
    return ToolResult(True, "\n".join([*warnings, reading.text]))


async def in_turn(reading: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_readers, copy_context().run, reading)
