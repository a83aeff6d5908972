"""What the tests of the real runtimes share."""

from contextlib import suppress
from pathlib import Path

import psutil
import pytest

RUNTIMES = ["ClaudeCode", pytest.param("Copilot", marks=pytest.mark.needs("copilot"))]


def key_of(api):
    return f"sk-dummy-{api.name}"


def set_up(api, *harnesses):
    for harness in harnesses:
        api.put(f"/harnesses/{harness}/install").raise_for_status()
        if harness != "MeshWeaver":
            api.put(f"/harnesses/{harness}/login", json={"key": key_of(api)}).raise_for_status()


def homes(data):
    return list(Path(data).glob("runtimes/*"))


def processes(data):
    """The runtimes of the site with that data folder and their launchers, orphans included."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd().startswith(f"{data}/runtimes/"):
                found.append(process)
    return found


def programs(data):
    found = []
    for process in processes(data):
        with suppress(psutil.Error):
            if Path(process.exe()).name in ("claude", "copilot-runtime"):
                found.append(process)
    return found


def left_nothing(data):
    return not processes(data) and not homes(data)
