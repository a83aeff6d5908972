import json
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any
from urllib.parse import quote

from django.http import HttpResponseBase
from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response

from nodes.api.base import Endpoint
from nodes.api.streams import KEEP_ALIVE, event_stream
from nodes.errors import NotFound, Refusal
from nodes.live import runtime
from nodes.models import MeshNode
from nodes.patches import Json
from threads.agents import finding
from threads.agents.schemas import AGENT
from threads.completions import errors, starting
from threads.completions.replies import Reply
from threads.completions.requests import Completion

# A stream begins with its first text, so that an early failure has a status. But proxies give up.
PATIENCE_SECONDS = 15


class OpenAiEndpoint(Endpoint):
    def get_exception_handler(self) -> Callable[..., Any]:
        return errors.respond


class Models(OpenAiEndpoint):
    def get(self, request: Request) -> Response:
        agents = finding.readable(self.user, AGENT).select_related("owner").defer("content")
        models = sorted(map(_model, agents), key=lambda model: "/" in model["id"])
        return Response({"object": "list", "data": models})


class OneModel(OpenAiEndpoint):
    def get(self, request: Request, model: str) -> Response:
        agent = starting.agent_named(self.user, model)
        return Response(_model(MeshNode.objects.get(path=agent.path)))


class Completions(OpenAiEndpoint):
    def post(self, request: Request) -> HttpResponseBase:
        asked = Completion.parse(self.body)
        start = starting.prepare(self.user, asked, self.body, request)

        async def respond() -> HttpResponseBase:
            message = await runtime.write(start)  # Only now, for a client that is still there.
            self.headers["X-Thread-Path"] = quote(message.thread.path)
            reply = Reply(self.user, asked, message)
            if not asked.stream:
                return Response(await reply.whole())
            chunks, deadline = reply.chunks(), time.monotonic() + PATIENCE_SECONDS
            while (first := await anext(chunks)) is None and time.monotonic() < deadline:
                pass
            return event_stream(_events(first, chunks))

        return self.later(respond)


class NoSuchEndpoint(OpenAiEndpoint):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        raise NotFound(_("Of OpenAI’s API, this site has /v1/models and /v1/chat/completions."))


async def _events(
    first: Json | None, rest: AsyncGenerator[Json | None, None]
) -> AsyncGenerator[str, None]:
    def event(chunk: Json | None) -> str:
        return f"data: {json.dumps(chunk)}\n\n" if chunk else KEEP_ALIVE

    try:
        async with aclosing(rest):
            yield event(first)
            async for chunk in rest:
                yield event(chunk)
    except (Refusal, *runtime.OUTAGE) as error:
        response = errors.respond(error, {})
        yield event(response.data if response else None)
    else:
        yield "data: [DONE]\n\n"


def _model(node: MeshNode) -> Json:
    return {
        "id": node.path.removeprefix(f"{AGENT}/"),
        "object": "model",
        "created": int(node.created_at.timestamp()),
        "owned_by": node.owner.username,
    }
