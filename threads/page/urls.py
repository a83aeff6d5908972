from django.urls import path

from threads.page import views

CHAT = "chat/<node:path>"

urlpatterns = [
    path("", views.new_chat, name="new-chat"),
    path("chats/<int:skip>", views.thread_list, name="thread-list"),
    path("notifications", views.notifications, name="notifications"),
    path(f"{CHAT}/-/before/<int:before>", views.earlier_messages, name="earlier-messages"),
    path(f"{CHAT}/-/branches/<int:branch_id>", views.branch, name="branch"),
    path(f"{CHAT}/-/inline", views.sub_thread, name="sub-thread"),
    path(f"{CHAT}/-/calls/<message_id>/<int:number>", views.call, name="call"),
    path(f"{CHAT}/-/changes/<message_id>/<int:node_id>", views.change, name="change"),
    path(f"{CHAT}/-/delete", views.delete, name="delete-chat"),
    path(f"{CHAT}/-/copy", views.copy, name="copy-chat"),
    path(CHAT, views.chat, name="chat"),
]
