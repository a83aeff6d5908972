import os
import resource
from typing import Any

from celery import Celery, signals

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "meshsite.settings")

app = Celery(
    "meshsite",
    include=[
        *("nodes.tasks", "harnesses.tasks", "threads.tasks"),
        *("meshsite.accounts.tasks", "meshsite.tasks"),
    ],
)
app.config_from_object("django.conf:settings", namespace="CELERY")
app.steps["worker"].add("threads.tasks:RunRounds")
app.steps["worker"].add("harnesses.tasks:DiscoverAtStart")
app.set_default()  # For every thread, not only this one.


@signals.worker_init.connect
def allow_many_connections(**_: Any) -> None:
    """Each round holds a socket, and many systems start a process with room for only 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10_240 if hard == resource.RLIM_INFINITY else min(hard, 10_240)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


@signals.worker_init.connect
def monitor(**_: Any) -> None:
    from meshsite.monitoring import logs, tallies  # They need the apps to be loaded.

    logs.catch_strays()
    tallies.keep_storing()


@signals.setup_logging.connect
def keep_the_sites_logging(**_: Any) -> None:
    """With no receiver, Celery would add handlers that print exceptions' text."""
