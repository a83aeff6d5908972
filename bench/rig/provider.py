"""The wire of an OpenAI-compatible provider, for benchmarks that bring their own answers."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler

from bench.rig.processes import HOST, free_port


@asynccontextmanager
async def serving(complete: Handler) -> AsyncIterator[dict[str, str]]:
    """Yields the settings that point a site at it. `complete` is cancelled when its caller goes."""
    async with listening(web.post("/v1/chat/completions", complete)) as origin:
        yield {"OPENAI_BASE_URL": f"{origin}/v1", "MESH_MODEL": "bench"}


@asynccontextmanager
async def listening(*routes: web.RouteDef) -> AsyncIterator[str]:
    """Yields its origin."""
    app, port = web.Application(client_max_size=2**26), free_port()
    app.add_routes(routes)
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, HOST, port, backlog=4096).start()
    try:
        yield f"http://{HOST}:{port}"
    finally:
        await runner.cleanup()


async def begin(request: web.Request) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    return response


async def send(response: web.StreamResponse, finish: str | None = None, **delta: object) -> None:
    chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
    await response.write(f"data: {json.dumps(chunk)}\n\n".encode())
