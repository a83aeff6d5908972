from celery import shared_task

from nodes import tree


@shared_task(name="nodes.empty_bin")
def empty_bin() -> None:
    tree.purge_expired()
