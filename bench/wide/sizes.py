"""How much of each thing is usual."""

from typing import NamedTuple

SCALES = (1, 10)


class Size(NamedTuple):
    usual: int
    unit: str

    def at(self, scale: int) -> int:
        return self.usual * scale


# What the site holds.
AGENTS = Size(10, "agents")
BINNED = Size(10, "in the bin")
CHATS = Size(200, "chats")
DOCUMENTS = Size(200, "documents")
GRANTS = Size(100, "grants")
LINES = Size(300, "lines")
MESSAGES = Size(1000, "messages")
FEWER_MESSAGES = Size(100, "messages")
USERS = Size(100, "users")
VERSIONS = Size(100, "versions")
VIEWERS = Size(20, "viewers")

# What the cases bring.
CALLS = Size(5, "calls")
KILOBYTES = Size(100, "kB")
QUEUED = Size(10, "queued")
ROWS = Size(50, "rows")
SOCKETS = Size(200, "sockets")
SUB_THREADS = Size(2, "sub-threads")
WORDS = Size(800, "words")
