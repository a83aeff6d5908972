import base64

from cryptography.fernet import Fernet, InvalidToken
from django.db import models as db
from django.utils.crypto import salted_hmac


class Provider(db.Model):
    """An OpenAI-compatible server that an admin has set up and tested."""

    base_url = db.CharField(max_length=500)
    encrypted_key = db.TextField(blank=True)
    default_model = db.CharField(max_length=255)
    models = db.JSONField(default=list)

    @property
    def key(self) -> str:
        """Empty once MESH_SECRET_KEY has changed. The provider's refusal then says what to do."""
        try:
            return _cipher().decrypt(self.encrypted_key).decode()
        except InvalidToken:
            return ""

    @key.setter
    def key(self, key: str) -> None:
        self.encrypted_key = _cipher().encrypt(key.encode()).decode()


def _cipher() -> Fernet:
    secret = salted_hmac("provider keys", "", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(secret))
