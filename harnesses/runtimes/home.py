"""A runtime's private folder. It and the runtime last while the server holds their lifeline."""

import errno
import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path

from django.conf import settings

LAUNCHER = Path(__file__).with_name("launch")  # What an SDK starts in place of its runtime.
# All that a runtime gets of the server's environment: how to reach the internet from here.
INHERITED = (
    *("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
)


class Home:
    """Made anew for each run, so that nothing of a thread stays in a runtime's state."""

    def __init__(self, user_id: int, program: Path, variables: Mapping[str, str]) -> None:
        homes = settings.MESH_DATA_DIR / "runtimes"
        homes.mkdir(mode=0o700, parents=True, exist_ok=True)
        _sweep(homes)
        self.path = Path(tempfile.mkdtemp(prefix=f"{user_id}-", dir=homes))
        # A run that is cancelled while a thread works here cannot wait to remove it.
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
        # Under its real name, a pipe that nobody holds would mark this home as abandoned.
        os.mkfifo(pipe := self.path / "pipe", 0o600)
        self._lifeline = pipe.open("r+b", buffering=0)
        pipe.rename(self.path / "lifeline")
        environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
        environment |= {"PATH": os.defpath, "LANG": "C.UTF-8", **variables}
        environment |= dict.fromkeys(["HOME", "TMPDIR"], str(self.path))
        environment["GIT_CEILING_DIRECTORIES"] = str(homes)  # Or it would look for a project above.
        lines = [str(program), *map("=".join, environment.items()), "\n"]
        self._lifeline.write(os.fsencode("\n".join(lines)))

    def cut(self) -> None:
        """Kill the runtime. An SDK's own way would let it finish its answer first."""
        self._lifeline.close()

    def remove(self) -> None:
        self.cut()
        shutil.rmtree(self.path, ignore_errors=True)


def _sweep(homes: Path) -> None:
    """Remove what a power cut, or the killing of a whole container, has left."""
    for lifeline in homes.glob("*/lifeline"):
        try:
            os.close(os.open(lifeline, os.O_WRONLY | os.O_NONBLOCK))
        except OSError as error:
            if error.errno == errno.ENXIO:  # Nobody has it open.
                shutil.rmtree(lifeline.parent, ignore_errors=True)
