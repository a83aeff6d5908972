from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def show_links(
    request: HttpRequest, title: str, lasting: str, links: list[tuple[str, str, bool]]
) -> HttpResponse:
    """Of each: whom it is for, the link, and whether it went by mail instead."""
    context = {"title": title, "lasting": lasting, "links": links, "mail": settings.MESH_SENDS_MAIL}
    return render(request, "accounts/admin/links.html", admin.site.each_context(request) | context)
