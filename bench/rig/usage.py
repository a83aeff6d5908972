from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import psutil


class Usage(NamedTuple):
    cpu_seconds: float
    rss_bytes: int


def usage(roots: Iterable[int]) -> Usage:
    """Sum CPU time and RSS over `roots` and their descendants. Ended children keep their CPU."""
    tree: set[psutil.Process] = set()
    for pid in roots:
        root = psutil.Process(pid)
        tree.update([root, *root.children(recursive=True)])
    cpu, rss = 0.0, 0
    for process in tree:
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            cpu += times.user + times.system + times.children_user + times.children_system
            rss += process.memory_info().rss
    return Usage(cpu, rss)
