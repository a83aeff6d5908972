from django.urls import path

from threads.agents import forms, pages
from threads.agents.schemas import AGENT, SKILL

urlpatterns = [
    path("agents", pages.listing, name="agents"),
    path("agents/new", pages.new, {"kind": AGENT}, name="new-agent"),
    path("skills/new", pages.new, {"kind": SKILL}, name="new-skill"),
    path("agents/create", forms.create, {"kind": AGENT}, name="create-agent"),
    path("skills/create", forms.create, {"kind": SKILL}, name="create-skill"),
    path("agents/<node:path>/-/edit", pages.edit, {"kind": AGENT}, name="edit-agent"),
    path("skills/<node:path>/-/edit", pages.edit, {"kind": SKILL}, name="edit-skill"),
    path("agents/<node:path>/-/save", forms.save, {"kind": AGENT}, name="save-agent"),
    path("skills/<node:path>/-/save", forms.save, {"kind": SKILL}, name="save-skill"),
]
