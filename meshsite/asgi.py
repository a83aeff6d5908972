from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import get_resolver, path

from meshsite.backpressure import with_backpressure

pages = get_asgi_application()
get_resolver().check()  # Imports the views now, and not on the first request.

from threads.page.socket import ChatSocket  # noqa: E402  Needs the apps that were just loaded.

sockets = URLRouter([path("ws/chat", ChatSocket.as_asgi())])  # type: ignore[arg-type, list-item]
application = with_backpressure(ProtocolTypeRouter({"http": pages, "websocket": sockets}))
