from functools import partialmethod

import django
from autobahn.websocket import protocol as autobahn_protocol
from channels.routing import ProtocolTypeRouter, URLRouter
from daphne.access import AccessLogGenerator
from daphne.http_protocol import WebRequest
from django.conf import settings
from django.urls import get_resolver, path

from meshsite.backpressure import with_backpressure
from meshsite.memory import keep_tidy, share_one_heap
from meshsite.prefix import with_prefix

# Twisted would parse each form too, on the event loop, and refuse a broken one with no reason.
WebRequest.__init__ = partialmethod(WebRequest.__init__, parsePOSTFormSubmission=False)
# Its lines hold paths, and a path holds a thread's first words. The monitor logs routes instead.
AccessLogGenerator.__call__ = lambda *request: None
# Autobahn would colour a debug line for each frame, though nothing prints it.
vars(autobahn_protocol).update(hltype=type, hlval=type)

share_one_heap()
django.setup(set_prefix=False)
get_resolver().check()  # Imports the views now, and not on the first request.

# These need the apps that were just loaded.
from meshsite.admission import with_admission  # noqa: E402
from meshsite.bodies import Pages, with_bounded_bodies  # noqa: E402
from meshsite.monitoring import logs, tallies  # noqa: E402
from nodes.pages.socket import NodeSocket  # noqa: E402
from threads.page.socket import ChatSocket  # noqa: E402

logs.catch_strays()
tallies.keep_storing()

SOCKETS = {"ws/chat": ChatSocket, "ws/node": NodeSocket}
BASE = f"{settings.MESH_PREFIX}/".lstrip("/")
sockets = URLRouter([path(BASE + route, socket.as_asgi()) for route, socket in SOCKETS.items()])  # type: ignore[arg-type, misc]
routes = with_prefix(with_admission(ProtocolTypeRouter({"http": Pages(), "websocket": sockets})))
application = with_bounded_bodies(with_backpressure(routes))
keep_tidy()
