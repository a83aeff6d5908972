"""Every harness of this site: its own, and those of other packages."""

import logging
from importlib.metadata import entry_points

from harnesses.contract import Harness
from harnesses.meshweaver import MeshWeaver
from harnesses.runtimes.claude_code import ClaudeCode
from harnesses.runtimes.copilot import Copilot

ENTRY_POINTS = "meshthreads.harnesses"  # Each is named by an id, and makes a harness when called.

logger = logging.getLogger(__name__)


def _load() -> tuple[list[Harness], set[str]]:
    harnesses, unloadable = [], set()
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            harness = entry.load()()
            if lacking := [name for name in _MEMBERS if not hasattr(harness, name)]:
                raise TypeError(f"It lacks {', '.join(lacking)}.")
            if harness.id != entry.name or not entry.name.isidentifier():
                raise ValueError("Its id must be one word, and the name of its entry point.")
            harnesses.append(harness)
        except Exception:  # Another package's fault must not keep the site from starting.
            logger.exception("The harness %s could not be loaded", entry.name)
            unloadable.add(entry.name.casefold())
    return harnesses, unloadable


_MEMBERS = [name for name in {**Harness.__annotations__, **vars(Harness)} if name[0] != "_"]
_added, UNLOADABLE = _load()
DEFAULT: Harness = MeshWeaver()
HARNESSES: dict[str, Harness] = {}  # By `key`.
for _harness in [DEFAULT, ClaudeCode(), Copilot(), *_added]:
    HARNESSES.setdefault(_harness.id.casefold(), _harness)


def key(picked: str) -> str:
    """What an id in any case and a path such as `Harness/MeshWeaver` have in common."""
    return picked.rpartition("/")[2].casefold()


def resolve(picked: str | None) -> Harness:
    """The harness of that id or path, or else the default."""
    return HARNESSES.get(key(picked or ""), DEFAULT)


def display_name(picked: str) -> str:
    """Also of a harness that the site no longer has."""
    return harness.display_name if (harness := HARNESSES.get(key(picked))) else picked
