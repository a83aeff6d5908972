from django.urls import path, re_path

from threads.completions import views

urlpatterns = [
    path("models", views.Models.as_view()),
    path("models/<path:model>", views.OneModel.as_view()),
    path("chat/completions", views.Completions.as_view()),
    re_path("", views.NoSuchEndpoint.as_view()),
]
