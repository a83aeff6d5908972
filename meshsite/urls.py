from django.conf import settings
from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path, re_path

from meshsite import web_app
from nodes.api.base import NoSuchEndpoint
from threads.mcp_server.views import Mcp

admin.site.site_header = admin.site.site_title = "MeshThreads"
admin.site.site_url = f"{settings.MESH_PREFIX}/"

routes: list[URLPattern | URLResolver] = [
    path("", include("threads.transfer.urls")),
    path("", include("threads.page.urls")),
    path("", include("threads.agents.urls")),
    path("", include("nodes.pages.urls")),
    path("", include("harnesses.urls")),
    path("", include("meshsite.accounts.urls")),
    path("", include("harnesses.providers.pages.urls")),
    path("manifest.webmanifest", web_app.manifest, name="manifest"),
    path("service-worker.js", web_app.service_worker, name="service-worker"),
    path("admin/", admin.site.urls),
    path("api/v1/", include("threads.api.urls")),
    path("api/v1/", include("nodes.api.urls")),
    path("v1/", include("threads.completions.urls")),
    path("mcp", Mcp.as_view()),
    re_path("^api/", NoSuchEndpoint.as_view()),
]
urlpatterns = [path(f"{settings.MESH_PREFIX}/".lstrip("/"), include(routes))]
handler400, handler500 = "meshsite.refusing.bad_request", "meshsite.refusing.server_error"
