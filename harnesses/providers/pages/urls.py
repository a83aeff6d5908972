from django.urls import path

from harnesses.providers.pages.api import Models
from harnesses.providers.pages.own_keys import own_keys_page
from harnesses.providers.pages.setup import provider_page

urlpatterns = [
    path("provider", provider_page, name="provider"),
    path("keys", own_keys_page, name="own-keys"),
    path("api/v1/models", Models.as_view()),
]
