"""What the composer suggests after a `/` and after an `@`."""

from collections.abc import Iterator

from django.contrib.auth.decorators import login_required
from django.db.models import Q, QuerySet
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from nodes import access, paths
from nodes.access import User
from nodes.inputs import storable
from nodes.models import MeshNode
from nodes.pages.views import user_of
from nodes.search import fulltext, words
from nodes.search.expressions import Lowered
from nodes.search.language import parse
from nodes.sql.subtrees import Subtrees, children_of
from threads import enclosures
from threads.agents import finding

MAX_PATHS = 20
SHORTEST_NAME = 3  # Fewer letters would match most of the full-text index.
LONGEST_NAME = 100


@never_cache
@login_required
def skills(request: HttpRequest) -> JsonResponse:
    """Those that a `/name` means in the chat at `?place=`."""
    found = finding.skills(user_of(request), storable(request.GET.get("place", "")))
    shapes = [
        {"name": name, "description": node.content.get("description", "")}
        for name, node in found.items()
    ]
    return JsonResponse({"results": shapes})


@never_cache
@login_required
def mentions(request: HttpRequest) -> JsonResponse:
    typed = storable(request.GET.get("typed", ""))[: paths.MAX_BYTES].lstrip("/")
    found: dict[str, str] = {}
    for rows in _candidates(user_of(request), typed):
        found |= rows.order_by("path").values_list("path", "node_type")[: MAX_PATHS - len(found)]
    shapes = []
    for path, node_type in found.items():
        is_folder = node_type in enclosures.FOLDERS
        if text := enclosures.reference_to(f"{path}/" if is_folder else path):
            shapes.append({"path": path, "text": text, "is_folder": is_folder})
    return JsonResponse({"results": shapes})


def _candidates(user: User, typed: str) -> Iterator[QuerySet[MeshNode]]:
    """The likeliest first. Each starts from an index: of folders, or of words."""
    reach = access.reach(user)
    readable = MeshNode.objects.filter(Subtrees(reach), owner_only=False)
    readable = readable.exclude(path__contains="/_").alias(lowered=Lowered("path"))
    folder, slash, start = typed.rpartition("/")
    for place in [folder] if slash else [user.username, ""]:
        prefix = f"{place}/{start}".lstrip("/").lower()
        yield readable.filter(children_of(place), lowered__startswith=prefix)
    if not slash and SHORTEST_NAME <= len(start) <= LONGEST_NAME and (spelt := words.split(start)):
        named = Q(lowered__contains=start.lower()) | Q(name__icontains=start)
        phrases = parse(" ".join(spelt[:8]) + "*").phrases
        yield fulltext.matching(readable.filter(named), phrases, reach)[0]
