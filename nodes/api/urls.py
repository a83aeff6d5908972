from django.urls import path

from nodes.api import files, reference, views
from nodes.search.api import Search

NODE = "nodes/<node:path>"

urlpatterns = [
    path("schema", reference.schema, name="api-schema"),
    path("reference", reference.reference, name="api-reference"),
    path("nodes", Search.as_view()),
    path("bin", views.Bin.as_view()),
    path("bin/<int:node_id>", views.BinEntry.as_view()),
    path("bin/<int:node_id>/restore", views.RestoreFromBin.as_view()),
    path(f"{NODE}/-/events", views.Events.as_view()),
    path(f"{NODE}/-/file", files.File.as_view()),
    path(f"{NODE}/-/picture", files.Picture.as_view()),
    path(f"{NODE}/-/encoding", files.ReadAgain.as_view()),
    path(f"{NODE}/-/move", views.Move.as_view()),
    path(f"{NODE}/-/versions", views.Versions.as_view()),
    path(f"{NODE}/-/versions/<int:number>", views.OneVersion.as_view()),
    path(f"{NODE}/-/versions/<int:number>/file", files.VersionFile.as_view()),
    path(f"{NODE}/-/versions/<int:number>/restore", views.RestoreVersion.as_view()),
    path(f"{NODE}/-/access", views.Grants.as_view()),
    path(f"{NODE}/-/access/<path:subject>", views.OneGrant.as_view()),
    path(f"{NODE}/-/private", views.Private.as_view()),
    path(NODE, views.NodeView.as_view()),
]
