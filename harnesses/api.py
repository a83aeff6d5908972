from rest_framework.request import Request
from rest_framework.response import Response

from harnesses import catalog, registry
from harnesses.runtimes import logins
from nodes.api.base import Endpoint
from nodes.api.docs import Shape, doc
from nodes.inputs import Input


class Key(Input):
    key: str


class Harness(Shape):
    id: str
    display_name: str
    supports_agent_selection: bool
    requires_install: bool
    commands: list[str]
    efforts: list[str]
    installed: bool
    logged_in: bool | None
    defect: str


class Harnesses(Endpoint):
    @doc("List the harnesses", list[Harness])
    def get(self, request: Request) -> Response:
        shapes = [catalog.shape(self.user, each) for each in registry.HARNESSES.values()]
        return Response({"results": shapes, "next": None})


class Install(Endpoint):
    @doc("Install a harness for yourself")
    def put(self, request: Request, harness_id: str) -> Response:
        catalog.install(self.user, catalog.find(harness_id))
        return Response(status=204)

    @doc("Uninstall a harness")
    def delete(self, request: Request, harness_id: str) -> Response:
        catalog.uninstall(self.user, catalog.find(harness_id))
        return Response(status=204)


class Login(Endpoint):
    @doc("Store your key for a harness", takes=Key)
    def put(self, request: Request, harness_id: str) -> Response:
        logins.log_in(self.user.pk, catalog.find(harness_id), Key.parse(self.body).key)
        return Response(status=204)

    @doc("Remove your key for a harness")
    def delete(self, request: Request, harness_id: str) -> Response:
        logins.log_out(self.user.pk, catalog.find(harness_id))
        return Response(status=204)
