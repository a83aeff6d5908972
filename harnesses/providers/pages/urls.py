from django.urls import path

from harnesses.providers.pages.api import Keys, Models, OneKey
from harnesses.providers.pages.own_keys import own_keys_page
from harnesses.providers.pages.setup import provider_page

urlpatterns = [
    path("provider", provider_page, name="provider"),
    path("keys", own_keys_page, name="own-keys"),
    path("api/v1/models", Models.as_view()),
    path("api/v1/keys", Keys.as_view()),
    path("api/v1/keys/<path:provider>", OneKey.as_view()),
]
