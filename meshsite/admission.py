"""Holds each request and socket to its caller's allowance, before it costs a thread or a query."""

from functools import partial
from typing import Any

from django.conf import settings
from django.utils import translation

from meshsite.accounts.throttle import client_of
from meshsite.backpressure import Application
from meshsite.refusing import refused, request_of
from nodes.allowances import Visit
from nodes.errors import TooFast
from nodes.live.sockets import TRY_AGAIN, data

_CREDENTIALS = (b"authorization", b"cookie")


def with_admission(application: Application) -> Application:
    free = tuple(f"{settings.MESH_PREFIX}/{path}" for path in ("static/", "healthz", "readyz"))

    async def admitted(scope: Any, receive: Any, send: Any) -> None:
        if scope["path"].startswith(free):
            return await application(scope, receive, send)
        credential = tuple(value for name, value in scope["headers"] if name in _CREDENTIALS)
        try:
            visit = Visit(credential, partial(_address, scope))
        except TooFast as refusal:
            for message in _refusing(scope, refusal):
                await send(message)
        else:
            with visit:
                await application(scope, receive, send)

    return admitted


def _address(scope: Any) -> str:
    return client_of(request_of(scope))


def _refusing(scope: Any, refusal: TooFast) -> list[dict[str, Any]]:
    request = request_of(scope)
    with translation.override(translation.get_language_from_request(request)):
        if scope["type"] == "websocket":  # A page learns nothing from a handshake that fails.
            return [
                {"type": "websocket.accept"},
                {"type": "websocket.send", "text": data(code=refusal.code, detail=str(refusal))},
                {"type": "websocket.close", "code": TRY_AGAIN},
            ]
        response = refused(request, refusal)
    headers = [(name.encode(), value.encode()) for name, value in response.items()]
    return [
        {"type": "http.response.start", "status": response.status_code, "headers": headers},
        {"type": "http.response.body", "body": response.content},
    ]
