"""Caps on memory and processor time. Past one a process fails or is killed, under any load."""

import resource
from contextlib import contextmanager

import psutil

MIB = 2**20


@contextmanager
def limited(pid, kind, value):
    before = resource.prlimit(pid, kind)
    resource.prlimit(pid, kind, (value, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, kind, before)


@contextmanager
def capped(pid, *, seconds, memory):
    """Leaves a running process so much more of each."""
    process = psutil.Process(pid)
    spent, held = sum(process.cpu_times()[:2]), process.memory_info().data
    with (
        limited(pid, resource.RLIMIT_CPU, int(spent) + 1 + seconds),
        limited(pid, resource.RLIMIT_DATA, held + memory),
    ):
        yield
