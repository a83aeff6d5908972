"""Keeping a web process's memory level. Left alone, it would creep upwards for hours."""

import ctypes
import gc
import platform
import threading
import time

TIDY_SECONDS = 60
_M_ARENA_MAX = -8  # From malloc.h.
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_one_heap() -> None:
    """glibc makes up to eight heaps for each core, as threads come, and each keeps what was freed
    in it. Here each request has a thread."""
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, 1)


def keep_tidy() -> None:
    """Call it once all is loaded. That lives on, so collections need not look at it again."""
    gc.freeze()
    threading.Thread(target=_tidy, name="memory", daemon=True).start()


def _tidy() -> None:
    """A closed connection is a cycle of few objects with large buffers. Python counts only the
    objects, and glibc keeps each peak."""
    while True:
        time.sleep(TIDY_SECONDS)
        gc.collect()
        if _glibc:
            _glibc.malloc_trim(0)
