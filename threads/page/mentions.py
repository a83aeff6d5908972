"""An `@path` in a message becomes a link once it is in view, if its reader may open that node."""

from itertools import islice

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.http import urlencode
from django.utils.safestring import SafeString, mark_safe
from django.views.decorators.cache import never_cache

from nodes.inputs import storable
from nodes.pages.views import user_of
from threads import enclosures

_ASKING = '<span hx-get="{}?{}" hx-trigger="intersect once" hx-swap="outerHTML">{}</span>'


def marked(text: str) -> SafeString:
    """Asks the database nothing, so a message shows no later for it."""
    html, done = "", 0
    for start, end, _path in islice(enclosures.references(text), enclosures.MAX_REFERENCES):
        written = text[start:end]
        html += escape(text[done:start])
        html += format_html(_ASKING, reverse("mention"), urlencode({"as": written}), written)
        done = end
    return mark_safe(html + escape(text[done:]))


@never_cache
def link(request: HttpRequest) -> HttpResponse:
    """No content leaves it as text."""
    written = storable(request.GET.get("as", ""))
    found = request.user.is_authenticated and enclosures.mentioned(user_of(request), written)
    if not found:
        return HttpResponse(status=204)
    address = reverse("node", args=[found[0].path])
    return HttpResponse(format_html('<a href="{}">{}</a>', address, written))
