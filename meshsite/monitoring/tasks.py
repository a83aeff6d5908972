from celery import shared_task

from meshsite.monitoring import readiness


@shared_task(name="monitoring.pulse")
def pulse() -> None:
    readiness.note_pulse()
