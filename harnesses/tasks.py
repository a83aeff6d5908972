from typing import Any

from celery import bootsteps, shared_task

from harnesses.outside.servers import listings
from harnesses.providers import discovery


@shared_task(name="harnesses.discover_models")
def discover_models() -> None:
    discovery.refresh_soon()  # On the event loop, so that a slow provider holds up no other task.


@shared_task(name="harnesses.refresh_mcp_tools")
def refresh_mcp_tools() -> None:
    listings.refresh_soon()


class DiscoverAtStart(bootsteps.StartStopStep):
    def start(self, parent: Any) -> None:
        discovery.refresh_soon()
