from rest_framework.request import Request
from rest_framework.response import Response

from harnesses.providers.offers import choices, own_keys
from harnesses.providers.pages import keys
from nodes.api.base import Endpoint
from nodes.api.docs import Shape, doc
from nodes.inputs import Input, storable


class Model(Shape):
    id: str
    model: str
    provider: str
    default: bool


class KeySlot(Shape):
    provider: str
    address: str
    stored: bool


class OwnKey(Input):
    address: str
    key: str


class Models(Endpoint):
    @doc("List the models that you can pick", list[Model])
    def get(self, request: Request) -> Response:
        offered = choices(self.user)
        results = [c._asdict() | {"default": c == offered.default} for c in offered.all]
        return Response({"results": results, "next": None})


class Keys(Endpoint):
    @doc("List the providers that take a key of your own", list[KeySlot])
    def get(self, request: Request) -> Response:
        stored = own_keys(self.user.pk, among := keys.taken_by())
        results = [
            {"provider": row.name, "address": row.base_url, "stored": row.name in stored}
            for row in (offer.row for offer in among)
        ]
        return Response({"results": results, "next": None})


class OneKey(Endpoint):
    @doc("Store your key for a provider at that address", takes=OwnKey)
    def put(self, request: Request, provider: str) -> Response:
        given = OwnKey.parse(self.body)
        keys.store(self.user.pk, keys.provider_at(provider, given.address), given.key)
        return Response(status=204)

    @doc("Remove your key for a provider")
    def delete(self, request: Request, provider: str) -> Response:
        keys.remove(self.user.pk, storable(provider))
        return Response(status=204)
