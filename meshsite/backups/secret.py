"""What depends on the site's secret: stored keys and logins. API tokens and passwords do not."""

from collections.abc import Iterator
from typing import Any

from django.apps.registry import Apps
from django.conf import settings
from django.contrib.auth import HASH_SESSION_KEY, SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.test import override_settings
from django.utils import timezone
from django.utils.crypto import salted_hmac

from harnesses.secrets import seal, unseal
from meshsite.models import User

SEALED = ("sealed_", "encrypted_")  # How the name of a field that holds a `seal` begins.


def digest() -> str:
    return salted_hmac("backup", "", algorithm="sha256").hexdigest()


def is_the_sites(models: Apps) -> bool:
    """False if keys are stored and it opens none: a shell may lack what the service is given."""
    opened = {
        bool(unseal(sealed))
        for model, field in _sealed_fields(models)
        for _pk, sealed in _each(model.objects.exclude(**{field: ""}), field)
    }
    return opened != {False}


def replace(old: str, models: Apps) -> None:
    """Make what was sealed or signed under `old` hold under this site's secret."""
    for model, field in _sealed_fields(models):
        _seal_again(old, model, field)
    _sign_again(
        old, models.get_model("sessions.Session"), models.get_model(settings.AUTH_USER_MODEL)
    )


def _sealed_fields(models: Apps) -> Iterator[tuple[Any, str]]:
    for model in models.get_models():
        names = (field.name for field in model._meta.local_concrete_fields)
        yield from ((model, name) for name in names if name.startswith(SEALED))


def _seal_again(old: str, model: Any, field: str) -> None:
    for pk, sealed in _each(model.objects.all(), field):
        with override_settings(SECRET_KEY=old):
            text = unseal(sealed)
        if text:
            model.objects.filter(pk=pk).update(**{field: seal(text)})


def _sign_again(old: str, sessions: Any, users: Any) -> None:
    for pk, signed in _each(
        sessions.objects.filter(expire_date__gt=timezone.now()), "session_data"
    ):
        with override_settings(SECRET_KEY=old):
            data = SessionStore().decode(signed)
            password = (
                users.objects.filter(pk=data.get(SESSION_KEY)).values_list("password").first()
            )
            user = User(password=password[0] if password else "")
            proof = user.get_session_auth_hash()
        # A login that a new password had ended stays ended.
        if data.get(HASH_SESSION_KEY, "").startswith(proof):
            rest = data[HASH_SESSION_KEY].removeprefix(proof)
            data[HASH_SESSION_KEY] = user.get_session_auth_hash() + rest
        sessions.objects.filter(pk=pk).update(session_data=SessionStore().encode(data))


def _each(rows: Any, field: str) -> Iterator[tuple[object, str]]:
    """By pages, since a cursor of SQLite's may meet a row again that was changed under it."""
    later = rows = rows.order_by("pk").values_list("pk", field)
    while page := list(later[:500]):
        yield from page
        later = rows.filter(pk__gt=page[-1][0])
