"""Limits on guessing passwords. They are counted in the database, which all processes share."""

import ipaddress
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from meshsite.models import Attempt, User
from nodes.errors import TooMany

MINUTES = 5
# An account's limit is well above one client's, so that no single client can use it up.
PER_CLIENT_AND_ACCOUNT, PER_ACCOUNT, PER_CLIENT = 5, 50, 100
MAILS_PER_ADDRESS = 3
KNOWN_COOKIE, KNOWN_FOR = "known_browser", timedelta(days=365)


@contextmanager
def guessing(request: HttpRequest, name: str) -> Iterator[None]:
    """Count a try at `name`'s password, unless the block ends without an error.

    A browser that has signed in as `name` has a count of its own, so others cannot lock it out.
    """
    client = client_of(request)
    if known := request.get_signed_cookie(KNOWN_COOKIE, "", _salt(name), KNOWN_FOR):
        limits = {f"browser {known} {name}": PER_CLIENT_AND_ACCOUNT}
    else:
        limits = {
            f"pair {client} {name}": PER_CLIENT_AND_ACCOUNT,
            f"account {name}": PER_ACCOUNT,
            f"client {client}": PER_CLIENT,
        }
    attempts = _count(limits)
    yield
    Attempt.objects.filter(pk__in=attempts).delete()


def remember_browser(response: HttpResponse, name: str) -> None:
    since, secure = str(timezone.now().timestamp()), settings.SESSION_COOKIE_SECURE
    response.set_signed_cookie(
        KNOWN_COOKIE,
        since,
        _salt(name),
        max_age=KNOWN_FOR,
        secure=secure,
        path=settings.SESSION_COOKIE_PATH,
        httponly=True,
    )


def count_mail(request: HttpRequest, address: str) -> None:
    _count({f"mail {address.casefold()}": MAILS_PER_ADDRESS, **_asking(request)})


def count_sign_up(request: HttpRequest) -> None:
    _count(_asking(request))


def forget_expired() -> None:
    Attempt.objects.filter(at__lte=timezone.now() - timedelta(minutes=MINUTES)).delete()


def client_of(request: HttpRequest) -> str:
    """The nearest address that is not one of the site's proxies. IPv6 counts by its /64."""
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), request.META.get("REMOTE_ADDR")]
    client = "unknown"
    for hop in filter(None, reversed(hops)):  # On a Unix socket the proxy has no address.
        try:
            address = ipaddress.ip_address(hop.strip())
        except ValueError:
            break
        address = getattr(address, "ipv4_mapped", None) or address
        client = str(
            address if address.version == 4 else ipaddress.ip_network((address, 64), False)
        )
        if not any(address in proxy for proxy in settings.MESH_TRUSTED_PROXIES):
            break
    return client


def _asking(request: HttpRequest) -> dict[str, int]:
    return {f"asking {client_of(request)}": PER_CLIENT}


def _count(limits: Mapping[str, int]) -> list[int]:
    """Store first and look after, so that tries at the same moment cannot all slip through."""
    limits = {_key(name): limit for name, limit in limits.items()}
    since = timezone.now() - timedelta(minutes=MINUTES)
    recent = Attempt.objects.filter(key__in=limits, at__gt=since).values_list("key")
    counts = recent.annotate(Count("pk"))
    if all(count < limits[key] for key, count in counts.all()):  # A flood then costs no write.
        forget_expired()
        added = [row.pk for row in Attempt.objects.bulk_create(Attempt(key=k) for k in limits)]
        if all(count <= limits[key] for key, count in counts.all()):
            return added
        Attempt.objects.filter(pk__in=added).delete()
    raise TooMany(_("Too many attempts. Try again in %(count)d minutes.") % {"count": MINUTES})


def _salt(name: str) -> str:
    """With the password, since each cookie from an earlier one would be a count more to use up."""
    password = User.objects.filter(username=name).values_list("password", flat=True).first()
    return _key(f"{name} {password}")


def _key(text: str) -> str:
    """Hashed, since people type passwords into the field for the name."""
    return salted_hmac("attempt", text).hexdigest()
