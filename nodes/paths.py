"""What a node's path may look like, and what it says."""

import re
import unicodedata
from itertools import accumulate

from django.utils.translation import gettext as _

from nodes.errors import BadInput

MAX_BYTES = 2000  # PostgreSQL indexes values of up to about 2,700 bytes.
MAX_PARTS = 100  # Each may be a folder to make.
BIN = "_Bin"
# First segments that no user or space can take, in any case.
RESERVED = {"agent", "harness", "skill"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")  # Unicode's Cc and Cs.


def checked(path: str) -> str:
    """`path` in its stored form, in which an accent has one spelling."""
    # Cut first, since a run of accents takes quadratic time. What is cut stays too long.
    path = unicodedata.normalize("NFC", path[: 4 * MAX_BYTES])
    if _CONTROL.search(path):
        raise BadInput(_("A path cannot hold control characters."))
    if len(path.encode()) > MAX_BYTES:
        raise BadInput(_("A path can be at most %(limit)d bytes long.") % {"limit": MAX_BYTES})
    if path.count("/") >= MAX_PARTS:
        raise BadInput(_("A path can have at most %(limit)d parts.") % {"limit": MAX_PARTS})
    if {"", ".", "..", "-"} & set(path.split("/")):
        raise BadInput(_("No part of a path can be empty, “.”, “..” or “-”."))
    return path


def partition(path: str) -> str:
    """The home or space that `path` lies in."""
    return path.partition("/")[0]


def is_satellite(path: str) -> bool:
    """Whether `path` runs through a segment such as `_Thread`, which the site itself manages."""
    return any(segment.startswith("_") for segment in path.split("/"))


def parent(path: str) -> str:
    """Empty for a home or a space."""
    return path.rpartition("/")[0]


def last(path: str) -> str:
    return path.rpartition("/")[2]


def lineage(path: str) -> list[str]:
    """From the partition down to `path` itself."""
    return list(accumulate(path.split("/"), lambda above, segment: f"{above}/{segment}"))


def is_within(path: str, root: str) -> bool:
    return f"{path}/".startswith(f"{root}/")
