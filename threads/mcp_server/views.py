import asyncio
from importlib import import_module
from typing import cast

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpResponse, HttpResponseBase
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request

from nodes.api.base import Endpoint
from nodes.inputs import refuse_excess


class Mcp(Endpoint):
    # Every message is a POST, so it is the tools that hold a read-only token to reading.
    permission_classes = [IsAuthenticated]

    def post(self, request: Request) -> HttpResponseBase:
        body, read_only = request.body, getattr(request.auth, "read_only", False)
        refuse_excess(body)
        scope = cast(ASGIRequest, request._request).scope

        async def reply() -> HttpResponse:
            # It takes a second, and few sites need it.
            server = await asyncio.to_thread(import_module, "threads.mcp_server.server")
            response: HttpResponse = await server.answer(self.user, read_only, scope, body)
            return response

        return self.later(reply)
