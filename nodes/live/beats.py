"""The process's pulse. Providers' streams are read on a beat and stored right after it, so the
process wakes once a beat, however many tokens arrive."""

import time

SECONDS = 0.1


def current() -> int:
    return int(time.monotonic() / SECONDS)


def seconds_to_next() -> float:
    return SECONDS - time.monotonic() % SECONDS + 0.001  # Timers are rounded to milliseconds.
