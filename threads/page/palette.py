"""What the command palette finds while someone types."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from nodes.inputs import storable
from nodes.pages.hits import shown
from nodes.pages.views import user_of
from nodes.patches import Json
from nodes.search import run, words
from nodes.search.language import Phrase, parse
from threads import lists, shapes

EACH = 6
MAX_LENGTH, MAX_WORDS = 200, 12
KINDS = {
    "chats": "nodeType:Thread",
    "documents": "-nodeType:Thread|ThreadMessage|ThreadComposer|Agent|Skill",
    "said": "nodeType:ThreadMessage",
}


@never_cache
@login_required
def palette(request: HttpRequest) -> HttpResponse:
    """Each word may be only begun, and none is syntax, so nothing that is typed is an error."""
    user, typed = user_of(request), storable(request.GET.get("q", ""))[:MAX_LENGTH].strip()
    phrases = [Phrase(words.split(word), True, False, word) for word in typed.split()[:MAX_WORDS]]
    context: Json = {"query": typed}
    if phrases:
        for kind, term in KINDS.items():
            query = parse(term)
            query.phrases = phrases
            context[kind] = shown(user, query, run.hits(user, query, EACH))
    else:
        rows = [*lists.page(user, "pinned", EACH), *lists.page(user, "recent", EACH)]
        context["chats"] = [{"name": r["name"], "url": shapes.page_url(r["path"])} for r in rows]
    return render(request, "chat/palette_hits.html", context)
