from celery import shared_task

from meshsite.accounts import deletion


@shared_task(name="accounts.resume_deletions")
def resume_deletions() -> None:
    deletion.resume()
