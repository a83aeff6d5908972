"""Calling an outside tool as a round does, and an MCP server to call."""

import asyncio
import json
import shlex
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from bench.rig.processes import HOST, Process, free_port
from harnesses.outside.tools import offered
from nodes.live import runtime

WEB = ("web_search", "fetch_page")


def start(work):
    return asyncio.run_coroutine_threadsafe(work, runtime.loop())


def tools(agent="Agent/Assistant", wanted=WEB):
    return {tool.spec.name: tool for tool in offered(agent, wanted)}


def call(name, /, **arguments):
    return start(tools()[name].run(arguments)).result(120)


def gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


class RealServer:
    """`mcp_server.py`: its `command` for stdio, and after `serve` its `url`."""

    key = "Bearer right-key-0123"

    def __init__(self, folder):
        self._log = folder / "calls of the server"
        self._log.touch()
        self._words = [sys.executable, str(Path(__file__).with_name("mcp_server.py")), self._log]
        self.command = shlex.join(map(str, self._words))

    @contextmanager
    def serve(self, *options):
        port = free_port()
        self.url = f"http://{HOST}:{port}/mcp"
        self.process = Process(
            [*self._words, str(port), *options], self._log.with_name("server.log")
        )
        try:
            self.process.wait_until(lambda: "Uvicorn running" in self.process.output)
            yield self
        finally:
            self.process.kill()

    def calls(self, tool):
        entries = map(json.loads, self._log.read_text().splitlines())
        return [details for name, *details in entries if name == tool]
