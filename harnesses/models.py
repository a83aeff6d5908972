from django.db import models as db

from harnesses.runtimes.models import Login as Login
from harnesses.secrets import seal, unseal


class Provider(db.Model):
    """An OpenAI-compatible server that an admin has set up and tested."""

    base_url = db.CharField(max_length=500)
    encrypted_key = db.TextField(blank=True)
    default_model = db.CharField(max_length=255)
    models = db.JSONField(default=list)

    @property
    def key(self) -> str:
        return unseal(self.encrypted_key)

    @key.setter
    def key(self, key: str) -> None:
        self.encrypted_key = seal(key)
