from django.urls import path, re_path

from threads.page import (
    beside,
    completions,
    disclosures,
    excerpts,
    mentions,
    palette,
    settings,
    sidebar,
    views,
)
from threads.usage.pages import own_usage

CHAT = "chat/<node:path>"

urlpatterns = [
    path("", views.new_chat, name="new-chat"),
    path("chats", sidebar.current, name="thread-lists"),
    re_path(
        r"^chats/(?P<shelf>pinned|recent|done)(?:/(?P<at>[0-9]{1,17})/(?P<last>[0-9]{1,18}))?$",
        sidebar.more,
        name="thread-list",
    ),
    path("notifications", sidebar.notifications, name="notifications"),
    path("notifications/read", sidebar.read_all, name="read-all"),
    path("settings", settings.settings, name="settings"),
    path("completions/skills", completions.skills, name="complete-skills"),
    path("completions/mentions", completions.mentions, name="complete-mentions"),
    path("mention", mentions.link, name="mention"),
    path("account/usage", own_usage, name="own-usage"),
    path("palette", palette.palette, name="palette"),
    path("beside", beside.beside, name="beside"),
    path(f"{CHAT}/-/between/<int:after>/<int:before>", excerpts.between, name="messages-between"),
    path(f"{CHAT}/-/before/<int:before>", excerpts.earlier, name="earlier-messages"),
    path(f"{CHAT}/-/inline", views.sub_thread, name="sub-thread"),
    path(f"{CHAT}/-/calls/<message_id>/<int:number>", views.call, name="call"),
    path(f"{CHAT}/-/closed/<message_id>/<int:number>", disclosures.disclosure, name="disclosure"),
    path(f"{CHAT}/-/changes/<message_id>/<int:node_id>", views.change, name="change"),
    path(f"{CHAT}/-/row", sidebar.change, name="thread-row"),
    path(f"{CHAT}/-/copy", views.copy, name="copy-chat"),
    path(CHAT, views.chat, name="chat"),
]
