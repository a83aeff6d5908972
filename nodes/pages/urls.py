from django.urls import path

from nodes.pages import forms, views

NODE = "workspace/<node:path>"

urlpatterns = [
    path("search", views.search, name="search"),
    path("bin", views.bin, name="bin"),
    path("bin/<int:node_id>", forms.restore, name="restore-node"),
    path("spaces", forms.create, name="create-space"),
    path(f"{NODE}/-/create", forms.create, name="create-node"),
    path(f"{NODE}/-/edit", views.edit, name="edit-node"),
    path(f"{NODE}/-/save", forms.save, name="save-node"),
    path(f"{NODE}/-/move", forms.move, name="move-node"),
    path(f"{NODE}/-/delete", forms.delete, name="delete-node"),
    path(f"{NODE}/-/history", views.history, name="node-history"),
    path(f"{NODE}/-/history/<int:number>", views.history, name="node-version"),
    path(f"{NODE}/-/history/<int:number>/restore", forms.restore_version, name="restore-version"),
    path(f"{NODE}/-/access", views.access_list, name="node-access"),
    path(f"{NODE}/-/share", forms.share, name="share-node"),
    path(NODE, views.node, name="node"),
]
