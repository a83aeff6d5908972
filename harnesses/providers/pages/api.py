from rest_framework.request import Request
from rest_framework.response import Response

from harnesses.providers.offers import choices
from nodes.api.base import Endpoint


class Models(Endpoint):
    def get(self, request: Request) -> Response:
        offered = choices(self.user)
        results = [c._asdict() | {"default": c == offered.default} for c in offered.all]
        return Response({"results": results, "next": None})
