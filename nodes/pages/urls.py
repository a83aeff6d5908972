from django.urls import path

from nodes.pages import files, forms, views

NODE = "workspace/<node:path>"

urlpatterns = [
    path("search", views.search, name="search"),
    path("bin", views.bin, name="bin"),
    path("bin/<int:node_id>", forms.restore, name="restore-node"),
    path("spaces", forms.create, name="create-space"),
    path("attachments", files.attach, name="attach-file"),
    path(f"{NODE}/-/upload", files.add, name="upload-file"),
    path(f"{NODE}/-/replace", files.replace, name="replace-file"),
    path(f"{NODE}/-/encoding", files.read_again, name="read-file-again"),
    path(f"{NODE}/-/file", files.download, name="download"),
    path(f"{NODE}/-/picture", files.picture, name="picture"),
    path(f"{NODE}/-/history/<int:number>/file", files.download, name="download"),
    path(f"{NODE}/-/history/<int:number>/picture", files.picture, name="picture"),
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
