"""What lets a browser install the site. None of it needs a login, or holds anyone's content."""

import base64
import hashlib
import json

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.urls import reverse
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

# No stylesheet can be fetched offline, so the page brings this one, which its policy names by hash.
OFFLINE_STYLE = (
    "body{max-width:26rem;margin:30vh auto;padding:1rem;font:1rem/1.6 system-ui;text-align:center}"
    "html{background:light-dark(#fff,#17191b)}"
    "a{color:light-dark(#0f766e,#4fd1bf)}"
)


def manifest(request: HttpRequest) -> HttpResponse:
    home = reverse("new-chat")
    icons = [
        {"src": static(f"icons/{name}.png"), "sizes": size, "type": "image/png", "purpose": purpose}
        for name, size, purpose in (
            ("192", "192x192", "any"),
            ("512", "512x512", "any"),
            ("maskable", "512x512", "maskable"),
        )
    ]
    fields = {
        "name": "MeshThreads",
        "id": home,
        "start_url": home,
        "scope": home,
        "display": "standalone",
        "background_color": "#ffffff",
        "theme_color": "#ffffff",
        "icons": icons,
        "shortcuts": [{"name": _("Search"), "url": reverse("search")}],
    }
    return JsonResponse(fields, content_type="application/manifest+json")


@never_cache
def service_worker(request: HttpRequest) -> HttpResponse:
    """A view, since a worker reaches only as far up as its own address."""
    digest = base64.b64encode(hashlib.sha256(OFFLINE_STYLE.encode()).digest()).decode()
    offline = {
        "page": render_to_string("web_app/offline.html", {"style": mark_safe(OFFLINE_STYLE)}),
        "policy": f"default-src 'none'; style-src 'sha256-{digest}'",
    }
    context = {"offline": mark_safe(json.dumps(offline))}
    return render(request, "web_app/service_worker.js", context, "text/javascript")
