import ctypes
import platform

_M_ARENA_MAX = -8  # From malloc.h.


def share_one_heap() -> None:
    """glibc makes up to eight heaps for each core, as threads come, and each keeps what was freed
    in it. With a thread for each request, a web process would creep upwards for hours."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
