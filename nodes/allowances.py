"""How often, and over how many connections, one user may call on this process.

All is counted in memory. Until a credential has proved to be a user's, its address pays, so
strangers cannot use up the allowance of those who share an address with them.
"""

import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Self

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from nodes.errors import TooFast, lazily

REMEMBERED = 20_000  # Callers and credentials. The longest unseen is forgotten.

Caller = int | str  # A user's id, or an address.

_lock = threading.Lock()
_paid_until: OrderedDict[Caller, float] = OrderedDict()
_users: OrderedDict[int, int] = OrderedDict()  # By the hash of a credential.
_open: Counter[Caller] = Counter()
_visit: ContextVar["Visit | None"] = ContextVar("visit", default=None)


def spend(caller: Caller) -> None:
    """Count a request or a socket's command. A whole minute's worth may come at once."""
    limit, now = settings.MESH_REQUESTS_PER_MINUTE, time.monotonic()
    with _lock:
        owed = max(_paid_until.get(caller, now) - now, 0) + 60 / limit
        if owed <= 60:
            return _remember(_paid_until, caller, now + owed)
    sentence = _("That is more than the limit of %(limit)d requests a minute. Try again shortly.")
    raise TooFast(lazily(sentence, limit=limit), wait=owed - 60)


def identify(user_id: int | None) -> None:
    """Say whom the credential of the request or socket at hand has turned out to belong to."""
    if visit := _visit.get():
        visit.identify(user_id)


class Visit:
    """A request or a socket, for the length of a `with`. Making one raises `TooFast` if it is one
    too many."""

    def __init__(self, credential: object, address: Callable[[], str]) -> None:
        self._credential = hash(credential)
        self._caller: Caller = _users.get(self._credential) or address()
        self._is_open = False
        spend(self._caller)
        if _open[self._caller] >= (limit := settings.MESH_CONNECTIONS_PER_USER):
            sentence = _("You have reached the limit of %(limit)d open tabs, streams and requests.")
            raise TooFast(lazily(sentence, limit=limit), wait=5)

    def __enter__(self) -> Self:
        _visit.set(self)
        with _lock:
            self._is_open = True
            self._count(1)
        return self

    def __exit__(self, *exception: object) -> None:
        with _lock:
            self._is_open = False
            self._count(-1)

    def identify(self, user_id: int | None) -> None:
        with _lock:
            if user_id is None:
                _users.pop(self._credential, None)
            elif self._is_open:  # A request's thread can outlast it.
                _remember(_users, self._credential, user_id)
                self._count(-1)
                self._caller = user_id
                self._count(1)

    def _count(self, change: int) -> None:
        _open[self._caller] += change
        if not _open[self._caller]:
            del _open[self._caller]


def _remember(recent: OrderedDict[Any, Any], key: Caller, value: float) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > REMEMBERED:
        recent.popitem(last=False)
