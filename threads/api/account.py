"""The endpoints about all of a user's threads: notifications, usage and settings."""

from rest_framework.request import Request
from rest_framework.response import Response

from nodes.api.base import Endpoint
from nodes.api.docs import doc
from threads import operations, preferences, reading, shapes
from threads.api import docs
from threads.usage import own as own_usage


class Notifications(Endpoint):
    @doc("List how your rounds ended", list[docs.Notification])
    def get(self, request: Request) -> Response:
        return self.page(reading.notifications(self.user), "-pk", shapes.notifications)


class ReadAll(Endpoint):
    @doc("Mark all your threads as read")
    def post(self, request: Request) -> Response:
        operations.mark_all_read(self.user)
        return Response(status=204)


class Usage(Endpoint):
    @doc("Get your usage and daily limits", docs.Usage)
    def get(self, request: Request) -> Response:
        return Response(own_usage.shape(own_usage.usage(self.user.pk)))


class Settings(Endpoint):
    @doc("Get your settings", preferences.Preferences)
    def get(self, request: Request) -> Response:
        return Response(preferences.read(self.user).model_dump())

    @doc("Merge fields into your settings", preferences.Preferences, takes=preferences.Preferences)
    def patch(self, request: Request) -> Response:
        return Response(preferences.update(self.user, self.body).model_dump())
