import asyncio
import json
import re
import secrets
import threading
from functools import partial

from aiohttp import web

from bench.rig.processes import HOST, free_port, until
from tests.providers import anthropic_messages, openai_chat, openai_responses
from tests.providers.director import Director, prompt_of, text_of
from tests.providers.scripted import CASES, MODEL, WRONG_KEY, Gate, refusal, stream, words

DAILY_LIMIT = refusal(429, "rate_limit_exceeded", "Limit of requests per day reached.")


class ScriptedServer:
    """The stand-in APIs on a thread of the test process, so that tests can steer them.

    `url` is OpenAI's base address and `anthropic_url` Anthropic's. `quirk`, if set, sees each
    request's body first, and may return the reply that a stricter server would give.
    """

    def __init__(self, models=(MODEL,)):
        port = free_port()
        self.anthropic_url = f"http://{HOST}:{port}"
        self.url = f"{self.anthropic_url}/v1"
        self.env = {"OPENAI_BASE_URL": self.url, "MESH_MODEL": MODEL}
        self.models, self.quirk, self.received = list(models), None, []
        self._director = Director()
        app = web.Application(client_max_size=64 * 2**20)
        app.router.add_get("/{base:.*}/models", self._list_models)
        app.router.add_post("/{base:.*}/chat/completions", partial(self._answer, openai_chat))
        app.router.add_post("/{base:.*}/responses", partial(self._answer, openai_responses))
        app.router.add_post("/v1/messages", partial(self._answer, anthropic_messages))
        self._loop = asyncio.new_event_loop()
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._run(self._runner.setup())
        self._run(web.TCPSite(self._runner, HOST, port).start())

    def close(self):
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def script(self, *replies):
        """A prompt whose requests get `replies` in turn, and the last one from then on."""
        name = f"s{secrets.token_hex(4)}"
        self._director.scripts[name] = list(replies)
        return f"case={name}"

    def says(self, text):
        return self.script(stream(*words(text)))

    def pauses(self, before="First part.", after=" Second part."):
        """A prompt whose answer waits halfway, and the gate that lets it go on."""
        gate = Gate()
        return self.script(stream(*words(before), gate, *words(after))), gate

    def requests(self, prompt):
        """The requests whose last user message holds `prompt`."""
        return [r for r in self.received if prompt in prompt_of(r["messages"])[0]]

    def hung_up_on(self, prompt):
        """Wait until the site has closed every connection on which it asked for `prompt`."""
        until(lambda: self.requests(prompt) and not any(r["open"] for r in self.requests(prompt)))

    def history(self, prompt):
        """Role and text of what the latest such request held, after the instructions."""
        messages = until(lambda: self.requests(prompt))[-1]["messages"][1:]
        return [(message["role"], text_of(message)) for message in messages]

    def _run(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _list_models(self, request):
        api = anthropic_messages if "anthropic-version" in request.headers else openai_chat
        return _whole(api.listing(self.models))

    async def _answer(self, api, request):
        body = await request.json()
        reply = self._choose(api, body, request.headers)
        record = {"url": str(request.rel_url), "headers": request.headers, "body": body}
        record |= {"messages": api.messages(body), "status": reply.status, "open": True}
        self.received.append(record)
        try:
            if reply.body is not None:
                return _whole(api.whole(reply), reply.status, reply.headers)
            if reply.folded or not body.get("stream"):
                return _whole(api.folded(reply.frames, body))
            return await _stream(request, reply, api.events(reply.frames, body))
        finally:
            record["open"] = False

    def _choose(self, api, body, headers):
        if any(value.endswith(WRONG_KEY) for value in headers.values()):
            return CASES["bad_key"].reply
        if fault := api.fault(body, headers):
            return refusal(400, "invalid_request", fault)
        odd = self.quirk and self.quirk(body)
        return odd or self._director.choose(api.messages(body), api.counted(body))


def _encode(value):
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace")


def _whole(body, status=200, headers=None):
    if isinstance(body, str):
        return web.Response(text=body, content_type="text/html", status=status, headers=headers)
    kind = "application/json"
    return web.Response(body=_encode(body), content_type=kind, status=status, headers=headers)


async def _stream(request, reply, frames):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", **reply.headers})
    await response.prepare(request)
    for frame in frames:
        if isinstance(frame, Gate):
            while not frame.is_set():  # noqa: ASYNC110  Another thread opens it.
                await asyncio.sleep(0.005)
            continue
        if isinstance(frame, dict):
            name = f"event: {frame['type']}\n".encode() if "type" in frame else b""
            frame = b"%sdata: %s\n\n" % (name, _encode(frame))
        for piece in re.split(rb"(?<=[\x80-\xff])", frame) if reply.bytewise else [frame]:
            await response.write(piece)
            await asyncio.sleep(reply.pause)
    if reply.end == "stall":
        await asyncio.Event().wait()
    if reply.end == "drop" and request.transport:
        await asyncio.sleep(0.1)  # lets the client read the partial text first
        request.transport.close()
    return response
