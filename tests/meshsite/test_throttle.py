from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client

from meshsite.accounts import throttle
from meshsite.models import Attempt
from tests.meshsite.people import PASSWORD, Person


@pytest.fixture
def attempt(alice, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    alice.set_password(PASSWORD)
    alice.save()

    def sign_in(password, forwarded, browser=None, name="alice", **meta):
        fields, headers = {"username": name, "password": password}, {"X-Forwarded-For": forwarded}
        return (browser or Client()).post("/login", fields, headers=headers, **meta).status_code

    return sign_in


def test_the_limit_holds_across_forms_and_processes_and_in_a_burst(site, api, admin):
    def guess(number):
        guesser = Person(site.urls[number % len(site.urls)], **{"X-Forwarded-For": "192.0.2.1"})
        at = "/admin/login/" if number % 3 else "/login"
        return guesser.sign_in(api.name, "wrong", at).status_code

    owner = admin.give_password(api.name)
    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(guess, range(8)))
    while statuses.count(200) < 5:  # Tries that met at the limit may all have been refused.
        statuses.append(guess(0))
        assert statuses[-1] == 200

    assert (statuses.count(200), guess(0), guess(1)) == (5, 429, 429)
    tries = [owner.submit("/account/email", password="wrong").status_code for _ in range(6)]
    assert tries == [200] * 5 + [429]
    assert owner.get("/admin/password_change/").url.path == "/account/password"


def test_a_lock_holds_only_for_that_client_and_lifts(attempt):
    assert [attempt("wrong", "192.0.2.1") for _ in range(6)] == [200] * 5 + [429]
    assert attempt(PASSWORD, "192.0.2.1") == 429
    assert attempt(PASSWORD, "192.0.2.2") == 302

    Attempt.objects.update(at=F("at") - timedelta(minutes=throttle.MINUTES))
    assert attempt(PASSWORD, "192.0.2.1") == 302


def test_many_clients_cannot_lock_out_a_known_browser(attempt):
    assert attempt(PASSWORD, "192.0.2.200", known := Client()) == 302
    assert {attempt("wrong", f"192.0.2.{n}") for n in range(throttle.PER_ACCOUNT)} == {200}

    assert attempt(PASSWORD, "192.0.2.200") == 429
    assert attempt(PASSWORD, "192.0.2.200", known) == 302


@pytest.mark.parametrize(
    ("forwarded", "peer"),
    [
        ("198.51.100.{}, 192.0.2.1", "127.0.0.1"),
        ("198.51.100.{}", "192.0.2.1"),
        ("2001:db8::{}", "127.0.0.1"),
        ("nonsense {}", "127.0.0.1"),
    ],
)
def test_a_client_cannot_name_itself_anew(attempt, forwarded, peer):
    statuses = [attempt("wrong", forwarded.format(n), REMOTE_ADDR=peer) for n in range(6)]
    assert statuses == [200] * 5 + [429]


def test_one_client_cannot_try_every_name(attempt, monkeypatch):
    monkeypatch.setattr(throttle, "PER_CLIENT", 3)
    assert [attempt("wrong", "192.0.2.1", name=f"u{n}") for n in range(4)] == [200] * 3 + [429]


def test_only_the_browser_that_changed_the_password_stays_known(attempt):
    former, owner, new = Client(), Client(), "another long walk"
    for browser in (former, owner):
        attempt(PASSWORD, "192.0.2.200", browser)
    owner.post("/account/password", {"password": PASSWORD, "password1": new, "password2": new})
    for _ in range(throttle.PER_CLIENT_AND_ACCOUNT):
        attempt("wrong", "192.0.2.1")

    assert attempt("wrong", "192.0.2.1", former) == 429
    assert attempt(new, "192.0.2.1", owner) == 302
