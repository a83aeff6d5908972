from django.urls import path

from nodes.api import views

urlpatterns = [
    path("nodes/<node:path>/-/events", views.NodeEventsView.as_view()),
    path("nodes/<node:path>", views.NodeView.as_view()),
]
