from celery import shared_task

from nodes import tree
from nodes.files import uploads
from nodes.search import index


@shared_task(name="nodes.empty_bin")
def empty_bin() -> None:
    tree.purge_expired()
    uploads.delete_unused()


@shared_task(name="nodes.compact_index")
def compact_index() -> None:
    index.compact()
