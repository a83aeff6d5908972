"""Where a new thread goes, and so who can read it."""

import secrets

from django.utils.text import slugify
from django.utils.translation import gettext as _

from nodes import access, paths, sharing
from nodes import operations as nodes
from nodes.access import Role, User
from nodes.errors import BadInput
from nodes.sql.prepared import insert
from threads import composers
from threads.inputs import MAX_ID
from threads.models import Cell, Status, Thread


def new_thread(
    user: User, namespace: str | None, title: str, name: str | None, attempt: int
) -> Thread:
    """An empty thread under `namespace`, or at home unless the user may write there."""
    about = paths.checked(namespace or user.username).removesuffix("/_Thread")
    if paths.is_satellite(about):
        raise BadInput(_("Path segments that start with “_” are reserved for the site."))
    if about != user.username:
        nodes.lock_partitions(about)
    place = _place(user, about)
    thread = Thread(
        path=f"{place}/_Thread/{slug(title)}-{secrets.token_hex(2 + attempt)}",
        name=name or title,
        named=bool(name),
        node_type=Thread.NODE_TYPE,
        content={"main_node": about},
        owner_id=user.pk,
        asker_id=user.pk,
        status=Status.IDLE,
        composer=composers.default_picks(user),
    )
    paths.checked(f"{thread.path}/{'x' * MAX_ID}")  # Every later message must fit under it.
    insert(thread)
    if place != user.username:
        nodes.make_folders(user, place)
        # At home, sharing a document later must not reveal what was asked about it in private.
        if paths.partition(place) == user.username and not will_be_shared(user, place):
            sharing.close(thread, user)
    return thread


def new_sub_thread(parent: Thread, answer: Cell, title: str, call_id: int) -> Thread:
    """It lies under the answer that starts it, and so has the same readers."""
    thread = Thread(
        path=f"{answer.path}/{slug(title)}-{call_id:04x}",
        name=title,
        node_type=Thread.NODE_TYPE,
        content=parent.content,
        owner_id=parent.owner_id,
        asker_id=parent.owner_id,
        owner_only=parent.owner_only,
        unlisted=parent.unlisted,
        status=Status.IDLE,
        parent=answer,
        awaited_by=call_id,
        root=parent.family,
        depth=parent.depth + 1,
    )
    paths.checked(f"{thread.path}/{'x' * MAX_ID}")
    insert(thread)
    return thread


def will_be_shared(user: User, about: str) -> bool:
    """Whether others could read a thread that `user` started about this node."""
    return sharing.is_shared(user, f"{_place(user, about)}/_Thread")


def _place(user: User, about: str) -> str:
    if access.role(user, f"{about}/_Thread") >= Role.EDITOR:
        return about
    return user.username


def slug(title: str) -> str:
    return slugify(title, allow_unicode=True)[:40].strip("-_") or "chat"
