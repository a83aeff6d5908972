import asyncio
import secrets
import threading

from aiohttp import web

from bench.rig.processes import HOST, free_port, until
from tests.providers.scripted import (
    CASES,
    Gate,
    Provider,
    make_app,
    refusal,
    stream,
    text_of,
    words,
)

DAILY_LIMIT = refusal(429, "rate_limit_exceeded", "Limit of requests per day reached.")


class ScriptedServer:
    """The scripted provider on a thread of the test process, so that tests can steer it."""

    def __init__(self):
        self._provider, port = Provider(CASES), free_port()
        self.url = f"http://{HOST}:{port}/v1"
        self.env = {"OPENAI_BASE_URL": self.url, "MESH_MODEL": "scripted"}
        self._loop = asyncio.new_event_loop()
        self._runner = web.AppRunner(
            make_app(self._provider), handler_cancellation=True, shutdown_timeout=0.1
        )
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.TCPSite(self._runner, HOST, port).start())
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def close(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    def script(self, *replies):
        """A prompt whose requests get `replies` in turn, and the last one from then on."""
        name = f"s{secrets.token_hex(4)}"
        self._provider.scripts[name] = list(replies)
        return f"case={name}"

    def says(self, text):
        return self.script(stream(*words(text)))

    def pauses(self, before="First part.", after=" Second part."):
        """A prompt whose answer waits halfway, and the gate that lets it go on."""
        gate = Gate()
        return self.script(stream(*words(before), gate, *words(after))), gate

    def requests(self, prompt):
        """The requests whose last user message holds `prompt`."""
        return [r for r in self._provider.requests if prompt in _said(r, "user")[-1]]

    def hung_up_on(self, prompt):
        """Wait until the site has closed every connection on which it asked for `prompt`."""
        until(lambda: self.requests(prompt) and not any(r["open"] for r in self.requests(prompt)))

    def history(self, prompt):
        """Role and text of what the latest such request held, after the instructions."""
        messages = until(lambda: self.requests(prompt))[-1]["body"]["messages"][1:]
        return [(message["role"], text_of(message)) for message in messages]


def _said(request, role):
    return [text_of(m) for m in request["body"]["messages"] if m["role"] == role]
