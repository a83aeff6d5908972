from celery import shared_task
from django.core.management import call_command

from meshsite.accounts import deletion, joining, throttle


@shared_task(name="accounts.resume_deletions")
def resume_deletions() -> None:
    deletion.resume()


@shared_task(name="accounts.forget_expired")
def forget_expired() -> None:
    call_command("clearsessions")
    joining.forget_expired()
    throttle.forget_expired()
