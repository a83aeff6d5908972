from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "meshsite"
    verbose_name = "Accounts"
