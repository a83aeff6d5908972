"""The conventions that every endpoint shares: JSON in, one error shape, lists and streams."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from typing import IO, Any, TypeVar, cast
from urllib.parse import urljoin

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import connections
from django.db.models import Model, QuerySet
from django.http import HttpResponseBase, StreamingHttpResponse
from django.utils.translation import gettext as _
from rest_framework.exceptions import APIException
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView, exception_handler

from nodes.access import User
from nodes.api.later import Later
from nodes.api.streams import as_events, event_stream
from nodes.errors import BadInput, NotFound
from nodes.inputs import parse_object
from nodes.live.subscriptions import News
from nodes.mishaps import as_refusal
from nodes.patches import Json

Row = TypeVar("Row", bound=Model)

DEFAULT_LIMIT, MAX_LIMIT = 100, 500
MAX_WAIT = 3600  # Seconds.


class JsonParser(BaseParser):
    """Reads every body as JSON, so that `curl -d` and `application/merge-patch+json` work."""

    media_type = "*/*"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Json:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        body = stream.read(limit + 1)
        if len(body) > limit:
            raise RequestDataTooBig
        return parse_object(body)


class AlwaysJson(DefaultContentNegotiation):
    """Errors are JSON whatever the client accepts, also where it asked for an event stream."""

    def select_renderer(
        self, request: Request, renderers: Any, format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        return renderers[0], renderers[0].media_type


class Endpoint(APIView):
    parser_classes: Sequence[type[BaseParser]] = [JsonParser]
    content_negotiation_class = AlwaysJson

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    @property
    def body(self) -> Json:
        return dict(self.request.data)

    def page(
        self,
        rows: QuerySet[Row],
        key: str,
        shape: Callable[[list[Row]], list[Json]],
        first: Callable[[QuerySet[Row], int], list[Row]] = lambda rows, count: list(rows[:count]),
    ) -> Response:
        """One page of `rows` in the order of `key`, a unique integer; "-key" for descending."""
        limit = self._number("limit", 1, MAX_LIMIT) or DEFAULT_LIMIT
        field = key.removeprefix("-")
        if (cursor := self._number("cursor", 0, 2**62)) is not None:
            rows = rows.filter(**{f"{field}__{'gt' if key == field else 'lt'}": cursor})
        found = first(rows.order_by(key), limit + 1)
        following = None
        if len(found) > limit:
            last = getattr(found[limit - 1], field)
            following = self.page_at(last)
        return Response({"results": shape(found[:limit]), "next": following})

    def page_at(self, cursor: int | str) -> str:
        # Behind a proxy the request looks like plain HTTP, which would expose the token.
        site = settings.MESH_ORIGIN or self.request.build_absolute_uri("/")
        return replace_query_param(urljoin(site, self.request.get_full_path()), "cursor", cursor)

    def events(self, node_id: int, stream: AsyncGenerator[News, None]) -> StreamingHttpResponse:
        return event_stream(as_events(node_id, stream, self.request.headers.get("Last-Event-ID")))

    def later(self, reply: Callable[[], Awaitable[HttpResponseBase]]) -> Later:
        """Answer with what `reply` returns or raises, and hold nothing while it waits."""

        async def finished() -> HttpResponseBase:
            try:
                response = await reply()
            except Exception as error:
                response = self.handle_exception(error)
            response = self.finalize_response(self.request, cast(Response, response))
            if isinstance(response, Response):
                response.render()
            return response

        connections.close_all()
        return Later(finished)

    def _number(self, name: str, lowest: int, highest: int) -> int | None:
        text = self.request.query_params.get(name)
        if text is None:
            return None
        if not (text.isdecimal() and len(text) < 20 and lowest <= int(text) <= highest):
            raise BadInput(
                _("%(name)s must be a number from %(lowest)d to %(highest)d.")
                % {"name": name, "lowest": lowest, "highest": highest}
            )
        return int(text)


class NoSuchEndpoint(Endpoint):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        raise NotFound(_("The API has no such endpoint. Its addresses end without a slash."))


def error_response(error: Exception, context: Json) -> Response | None:
    if refusal := as_refusal(error):
        return Response({"code": refusal.code, "detail": str(refusal)}, refusal.status)
    response = exception_handler(error, context)
    if response and isinstance(error, APIException):
        response.data = {"code": error.default_code, "detail": str(error.detail)}
    return response
