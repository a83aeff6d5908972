from rest_framework.request import Request
from rest_framework.response import Response

from harnesses import catalog, registry
from harnesses.runtimes import logins
from nodes.api.base import Endpoint
from nodes.inputs import Input


class Key(Input):
    key: str


class Harnesses(Endpoint):
    def get(self, request: Request) -> Response:
        shapes = [catalog.shape(self.user, each) for each in registry.HARNESSES.values()]
        return Response({"results": shapes, "next": None})


class Install(Endpoint):
    def put(self, request: Request, harness_id: str) -> Response:
        catalog.install(self.user, catalog.find(harness_id))
        return Response(status=204)

    def delete(self, request: Request, harness_id: str) -> Response:
        catalog.uninstall(self.user, catalog.find(harness_id))
        return Response(status=204)


class Login(Endpoint):
    def put(self, request: Request, harness_id: str) -> Response:
        logins.log_in(self.user.pk, catalog.find(harness_id), Key.parse(self.body).key)
        return Response(status=204)

    def delete(self, request: Request, harness_id: str) -> Response:
        logins.log_out(self.user.pk, catalog.find(harness_id))
        return Response(status=204)
