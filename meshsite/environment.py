"""Reading settings. A wrong one is refused by its name, never by its value, which may be secret."""

import difflib
import ipaddress
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from email.utils import parseaddr
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

known: set[str] = set()  # Every name that has been read.

_ON, _OFF = ("on", "1", "true", "yes"), ("off", "0", "false", "no")
_ENCODED = "with any @, /, ? or # in the password percent-encoded"
_USUAL_PORTS = {"http": 80, "https": 443, "smtp+ssl": 465, "smtp+tls": 587, "smtps": 587}


@contextmanager
def _reading(name: str, expected: str) -> Iterator[Callable[[object], None]]:
    """Gives a function that demands something of the value. A parser's error may quote the value,
    so it is replaced."""

    def demand(condition: object) -> None:
        if not condition:
            raise ValueError

    try:
        yield demand
    except (ValueError, ImproperlyConfigured):
        raise ImproperlyConfigured(f"{name} must be {expected}.") from None


def text(name: str) -> str:
    known.add(name)
    return os.environ.get(name, "").strip()


def needed(name: str, by: str) -> str:
    if not text(name):
        raise ImproperlyConfigured(f"{by} needs {name} as well.")
    return text(name)


def extra(name: str, *modules: str, by: str) -> None:
    """Some settings need packages that a plain install leaves out."""
    if not all(map(find_spec, modules)):
        wanted = f"meshthreads[{name}]"
        raise ImproperlyConfigured(
            f"{by} needs the extra “{name}”. "
            f"Run {shlex.join([sys.executable, '-m', 'pip', 'install', wanted])}, or with uv, "
            f"uv tool install '{wanted} @ SOURCE' with any other extras that you use."
        )


def positive(name: str, default: float) -> float:
    with _reading(name, "a number above 0 and below a billion") as demand:
        demand(0 < (value := float(text(name) or default)) < 10**9)
    return value


def choice(name: str, default: str, *others: str) -> str:
    options = [default, *others]
    with _reading(name, f"{', '.join(options[:-1])} or {options[-1]}") as demand:
        demand((value := text(name).lower() or default) in options)
    return value


def switch(name: str, default: bool) -> bool:
    with _reading(name, "on or off") as demand:
        demand((value := text(name).lower()) in ("", *_ON, *_OFF))
    return value in _ON if value else default


def networks(name: str, default: str) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    with _reading(name, "a list of addresses or networks, such as 10.0.0.0/8, ::1"):
        listed = (text(name) or default).replace(",", " ").split()
        return [ipaddress.ip_network(each, strict=False) for each in listed]


def program(name: str) -> str:
    with _reading(name, "the path of a program") as demand:
        path = Path(text(name)).expanduser()
        demand(not text(name) or (os.access(path, os.X_OK) and path.is_file()))
    return text(name)


def address(name: str, example: str = "http://127.0.0.1:11434/v1") -> str:
    form = r"https?://([^/]*@)?([\w.-]+|\[[\w:.]+\])(:\d+)?([/?]\S*)?"
    with _reading(name, f"an address such as {example}") as demand:
        demand(
            not text(name) or (re.fullmatch(form, text(name)) and urlsplit(text(name)).port != 0)
        )
    return text(name)


def api_key(name: str) -> str:
    with _reading(name, "plain ASCII on one line") as demand:
        demand(text(name).isascii() and text(name).isprintable())
    return text(name)


def public_address(name: str) -> tuple[str, str]:
    """The origin, as a browser writes it, and the path: https://example.org, /tools/chat."""
    if not text(name):
        return "", ""
    with _reading(name, "an address such as https://example.org or …/tools/chat/") as demand:
        url = urlsplit(text(name).rstrip("/"))
        demand(url.scheme in ("http", "https") and not (url.query or url.fragment))
        demand("@" not in url.netloc and re.fullmatch(r"(?a)(/[\w~-][\w.~-]*)*", url.path))
        host = (url.hostname or "").encode("idna").decode()
        demand(re.fullmatch(r"[a-z\d.:-]+", host) and url.port != 0)
    port = "" if url.port in (None, _USUAL_PORTS[url.scheme]) else f":{url.port}"
    return f"{url.scheme}://{f'[{host}]' if ':' in host else host}{port}", url.path


def postgresql(name: str) -> dict[str, Any]:
    with _reading(name, f"like postgresql://user:password@host/name, {_ENCODED}") as demand:
        demand(text(name).startswith(("postgres://", "postgresql://")))
        database: dict[str, Any] = environ.Env.db_url_config(text(name))
        demand(database["NAME"] or "service" in database.get("OPTIONS", {}))
        demand("@" not in database["NAME"])  # The rest of a password, which errors would quote.
    return database


def redis_address(name: str) -> str:
    with _reading(name, f"like redis://:password@host:6379/0, {_ENCODED}") as demand:
        url = urlsplit(text(name))
        demand(url.scheme in ("redis", "rediss") and url.port != 0 and not url.fragment)
        demand(re.fullmatch(r"(/\d*)?", url.path) and "@" not in url.query)
    return text(name)


def mail_server(name: str) -> dict[str, Any]:
    """Django's EMAIL_… settings."""
    with _reading(name, f"like smtp+tls://user:password@host:587, {_ENCODED}") as demand:
        url = urlsplit(text(name))
        demand(not url.scheme.startswith("smtp") or (url.hostname and url.path in ("", "/")))
        server: dict[str, Any] = environ.Env.email_url_config(text(name))
        return server | {"EMAIL_PORT": url.port or _USUAL_PORTS.get(url.scheme, 25)}


def mailbox(name: str) -> str:
    with _reading(name, "like chat@example.org or Chat <chat@example.org>") as demand:
        demand(not text(name) or (text(name).isprintable() and "@" in parseaddr(text(name))[1]))
    return text(name)


def refuse_misspelt() -> None:
    """A name that is far from all of ours belongs to someone else, as MESH_SERVICE_HOST does."""
    stems = {name.removeprefix("MESH_"): name for name in known}
    for name in sorted(os.environ.keys() - known):
        if name.startswith("MESH_"):
            for stem in difflib.get_close_matches(
                name.removeprefix("MESH_").upper(), stems, 1, 0.7
            ):
                raise ImproperlyConfigured(f"{name} is not a setting. Did you mean {stems[stem]}?")
