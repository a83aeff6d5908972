"""The composers of chats that have not begun: a user's default, and one per node they ask about.

A thread's own composer is a column of the thread.
"""

from django.db.models import QuerySet

from nodes import access, paths
from nodes import operations as nodes
from nodes.access import User
from nodes.live.subscriptions import Snapshot
from nodes.models import MeshNode
from nodes.patches import Json
from nodes.sql.prepared import prepared
from threads.inputs import PICKS, Composer

NODE_TYPE = "ThreadComposer"


def path_for(user: User, about: str | None = None) -> str:
    if about is None:
        return f"{user.username}/_Thread/{NODE_TYPE}"
    return f"{about}/_Thread/{user.username}/{NODE_TYPE}"


def subject(user: User, path: str) -> str | None:
    """The node that the composer at `path` asks about."""
    about = path.removesuffix(path_for(user, ""))
    return None if about == path else about


def is_composer(user: User, path: str) -> bool:
    return path == path_for(user) or subject(user, path) is not None


def node(user: User, path: str, *, to_change: bool = False) -> MeshNode:
    """One of the user's composers, made on first use."""
    if (about := subject(user, path)) is not None:
        access.find(access.node_at, user, about)
    path, at = paths.checked(path), access.locked_node_at if to_change else access.node_at
    if not (found := at(path)):
        fields = {"node_type": NODE_TYPE, "owner_id": user.pk, "owner_only": True}
        MeshNode.objects.get_or_create(path=path, defaults=fields)
    return (found or at(path))[0]


def snapshot(node_id: int) -> Snapshot:
    if not (found := _content(node_id)):
        raise MeshNode.DoesNotExist
    return Snapshot(found[0].version, found[0].content)


def read(user: User, composer: MeshNode) -> Composer:
    """What it holds, over the picks and the context that it inherits."""
    return Composer.parse(inherited(user, composer.path) | composer.content)


def inherited(user: User, path: str) -> Json:
    about = subject(user, path)
    return default_picks(user) | {"context_path": about} if about else {}


def default_picks(user: User) -> Json:
    stored = [default.content for default in access.node_at(path_for(user))]
    return {name: content[name] for content in stored for name in PICKS if name in content}


def store(composer: MeshNode, content: Composer) -> None:
    nodes.write(composer, {"content": content.model_dump(exclude_defaults=True)})


@prepared
def _content(node_id: int) -> QuerySet[MeshNode]:
    return MeshNode.objects.filter(pk=node_id).only("version", "content")
