"""Encrypting the keys that the site stores, under MESH_SECRET_KEY.

A field that holds one is named `sealed_…` or `encrypted_…`, by which `restore` finds it.
"""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


def seal(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def unseal(sealed: str) -> str:
    """Empty once MESH_SECRET_KEY has changed. The provider's refusal then says what to do."""
    try:
        return _cipher().decrypt(sealed).decode()
    except InvalidToken:
        return ""


def _cipher() -> Fernet:
    secret = salted_hmac("provider keys", "", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(secret))
