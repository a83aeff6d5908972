"""Daphne, with a Celery worker and beat as threads of the same process."""

import asyncio
import gc
import signal
import threading
from collections.abc import Callable

import uvloop
from celery.beat import Service
from django.conf import settings
from django.db import connections
from twisted.internet.main import installReactor

from meshsite.beat import Scheduler
from meshsite.celery import app
from meshsite.embedded.reactor import UvloopReactor
from nodes.live import runtime
from threads.engine import leases


def serve(host: str, port: int, on_ready: Callable[[int], None]) -> bool:
    """Run until SIGINT or SIGTERM. Returns False if the address could not be listened on."""
    if not settings.CLUSTER:  # This process holds the data folder, so any other worker is dead.
        leases.release_all()
        connections.close_all()
    loop = uvloop.new_event_loop()
    installReactor(UvloopReactor(loop))  # type: ignore[no-untyped-call]
    runtime.adopt(loop)
    # Importing Daphne installs a reactor of its own, unless there is one.
    from daphne.endpoints import build_endpoint_description_strings
    from daphne.server import Server

    from meshsite.asgi import application

    worker = app.WorkController(without_gossip=True, without_heartbeat=True, without_mingle=True)
    beat = Service(app, scheduler_cls=Scheduler)

    def start() -> None:
        if server.listening_addresses:
            threading.Thread(target=worker.start, name="celery", daemon=True).start()
            threading.Thread(target=beat.start, name="beat", daemon=True).start()
            gc.freeze()  # What start-up made lives on, so collections need not look at it again.
            gc.set_threshold(10_000)  # What a round allocates is mostly gone by then.
            on_ready(server.listening_addresses[0][1])

    async def stop() -> None:
        beat.stop()
        await asyncio.to_thread(worker.stop)  # It hands its rounds over, which takes this loop.
        server.stop()

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, lambda: runtime.spawn(stop()))
    [endpoint] = build_endpoint_description_strings(host=host, port=port)
    server = Server(
        application, [f"{endpoint}:backlog=1024"], signal_handlers=False, ready_callable=start
    )
    server.run()
    return bool(server.listening_addresses)
