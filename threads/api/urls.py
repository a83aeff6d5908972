from django.urls import path

from threads.api import account, views

THREAD = "threads/<node:path>"

urlpatterns = [
    path("notifications", account.Notifications.as_view()),
    path("notifications/read", account.ReadAll.as_view()),
    path("settings", account.Settings.as_view()),
    path("usage", account.Usage.as_view()),
    path("threads", views.Threads.as_view()),
    path(f"{THREAD}/-/messages", views.Messages.as_view()),
    path(f"{THREAD}/-/messages/<message_id>", views.OneMessage.as_view()),
    path(f"{THREAD}/-/messages/<message_id>/resubmit", views.Resubmit.as_view()),
    path(f"{THREAD}/-/messages/<message_id>/withdraw", views.Withdraw.as_view()),
    path(f"{THREAD}/-/messages/<message_id>/changes/<int:node_id>", views.Change.as_view()),
    path(f"{THREAD}/-/messages/<message_id>/changes/<int:node_id>/undo", views.Undo.as_view()),
    path(f"{THREAD}/-/approvals", views.Approvals.as_view()),
    path(f"{THREAD}/-/stop", views.Stop.as_view()),
    path(f"{THREAD}/-/copy", views.Copy.as_view()),
    path(f"{THREAD}/-/done", views.MarkDone.as_view()),
    path(f"{THREAD}/-/failures", views.Failures.as_view()),
    path(f"{THREAD}/-/composer", views.ComposerView.as_view()),
    path(f"{THREAD}/-/composer/submit", views.SubmitComposer.as_view()),
    path(f"{THREAD}/-/branches/<int:branch_id>/messages", views.BranchMessages.as_view()),
    path(f"{THREAD}/-/branches/<int:branch_id>/restore", views.ReturnToBranch.as_view()),
    path(f"{THREAD}/-/witnesses", views.Witnesses.as_view()),
    path(f"{THREAD}/-/events", views.Events.as_view()),
    path(THREAD, views.OneThread.as_view()),
]
