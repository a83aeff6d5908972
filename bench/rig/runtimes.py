"""The real runtimes, pointed at a provider on loopback."""

import os
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
# Where `bin/copilot-runtime` puts it.
COPILOT = next(CACHE.glob("meshthreads-copilot/node_modules/*/*/prebuilds/*/copilot-runtime"), "")


def pointed_at(origin: str) -> dict[str, str]:
    """The settings under which both speak to the server at `origin`, and to nobody else."""
    return {
        "MESH_CLAUDE_CODE_URL": origin,
        "MESH_COPILOT_URL": f"{origin}/v1",
        "MESH_COPILOT_MODEL": "latest",
        "MESH_COPILOT_RUNTIME": str(COPILOT),
    }
