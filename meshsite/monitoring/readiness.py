"""Whether the parts that a web process cannot see are at work, by the database's clock."""

from datetime import timedelta

from django.db.models.functions import Now

from meshsite.monitoring.models import Pulse
from threads.models import Worker

PULSE_SECONDS = 30  # Beat sends one every five.


def note_pulse() -> None:
    if not Pulse.objects.update(at=Now()):
        Pulse.objects.bulk_create([Pulse(pk=1, at=Now())], ignore_conflicts=True)


def live_workers() -> int:
    return Worker.objects.filter(alive_until__gt=Now()).count()


def beat_is_heard() -> bool:
    return Pulse.objects.filter(at__gt=Now() - timedelta(seconds=PULSE_SECONDS)).exists()


def missing() -> list[str]:
    found = {"worker": live_workers(), "beat": beat_is_heard()}
    return [part for part, is_there in found.items() if not is_there]
