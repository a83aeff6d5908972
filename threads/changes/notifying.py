from django.utils.text import Truncator

from nodes.live.changes import hint, user_group
from nodes.markdown.plain import plain
from nodes.sql.prepared import insert
from threads import shapes
from threads.changes.edits import Edit
from threads.models import Notification


def notify(edit: Edit, cell_id: int, title: str, text: str, *, succeeded: bool) -> None:
    """Tell the thread's owner. `title` takes the thread's `name`."""
    thread = edit.thread
    if thread.unlisted:
        return
    words = plain(text[:1000]) if succeeded else " ".join(text[:1000].split())
    notification = Notification(
        owner_id=thread.owner_id,
        cell_id=cell_id,
        succeeded=succeeded,
        title=title % {"name": thread.name},
        preview=Truncator(words).chars(120),
    )
    insert(notification)
    edit.set(unread=not thread.parent_id)
    shape = shapes.notification(notification, thread.path)
    hint(user_group(thread.owner_id), {"type": "notified", "notification": shape})
