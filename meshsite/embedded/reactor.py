import socket
from typing import Any

from twisted.internet import tcp
from twisted.internet.asyncioreactor import AsyncioSelectorReactor


class UvloopReactor(AsyncioSelectorReactor):
    """When a client resets its connection, uvloop calls the reader once and stops watching. If
    data lay ahead of the reset, Twisted would keep the connection, and each write would raise."""

    def _readOrWrite(self, selectable: Any, read: bool) -> None:
        reactor: Any = self
        # Asking for the error also clears it, so the socket can be watched anew, to its end.
        if read and _has_failed(selectable):
            reactor.removeReader(selectable)
            reactor.removeWriter(selectable)
            reactor.addReader(selectable)
        super()._readOrWrite(selectable, read)  # type: ignore[no-untyped-call]


def _has_failed(selectable: object) -> bool:
    if not (isinstance(selectable, tcp.Connection) and selectable.connected):
        return False
    return bool(selectable.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))
