"""Search hits as pages list them."""

from django.urls import reverse
from django.utils.http import urlencode

from nodes import access, paths
from nodes.access import User
from nodes.models import MeshNode
from nodes.patches import Json
from nodes.search.language import Query
from nodes.search.run import Hit

MESSAGE = "ThreadMessage"


def shown(user: User, query: Query, hits: list[Hit]) -> list[Json]:
    """A message goes by its chat's name, and opens there with the words marked."""
    chats = {paths.parent(hit.node.path) for hit in hits if hit.node.node_type == MESSAGE}
    readable = access.only_readable(user, MeshNode.objects.filter(path__in=chats))
    names = {chat.path: chat.name for chat in readable}
    marked = " ".join(phrase.written for phrase in query.wanted)

    def row(node: MeshNode, snippet: str) -> Json:
        fields = {"type": node.node_type, "snippet": snippet}
        if node.node_type == MESSAGE:
            name = names.get(paths.parent(node.path), "")
            return fields | {"name": name, "url": message_url(node.path, marked)}
        if node.node_type == "Thread":
            return {"type": "Thread", "name": node.name, "url": reverse("chat", args=[node.path])}
        url = reverse("node", args=[node.path])
        return fields | {"name": node.name, "url": url, "path": node.path}

    return [row(hit.node, hit.snippet) for hit in hits]


def message_url(path: str, marked: str = "") -> str:
    place = {"at": paths.last(path)} | ({"q": marked} if marked else {})
    return f"{reverse('chat', args=[paths.parent(path)])}?{urlencode(place)}"
