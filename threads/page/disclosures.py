"""What a read that waits for approval would show to a chat's readers. Its question cannot say,
since they see that too."""

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from nodes.models import MeshNode
from nodes.pages.views import user_of
from threads import reading
from threads.changes import sources
from threads.tools import workspace
from threads.tools.definitions import DEFINITIONS, Use

TOOLS = (workspace.search.__name__, workspace.get.__name__)


@never_cache
@login_required
def disclosure(request: HttpRequest, path: str, message_id: str, number: int) -> HttpResponse:
    """As of now, since an approved call runs anew."""
    use = Use(user_of(request))
    thread = reading.find_own(use.user, path)
    calls = reading.message(thread, message_id).calls
    if number >= len(calls) or calls[number].name not in TOOLS:
        raise Http404
    DEFINITIONS[calls[number].name].run(use, calls[number].arguments)
    closed = MeshNode.objects.filter(pk__in=sources.hidden_from(thread.path, use.read, use.user.pk))
    paths = closed.order_by("path").values_list("path", flat=True)
    return render(request, "chat/disclosure.html", {"paths": paths})
