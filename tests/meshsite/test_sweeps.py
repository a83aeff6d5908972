"""Rows whose term is longer than a soak. The bin, files and programs' threads have their own."""

from datetime import timedelta

from django.conf import settings
from django.contrib.sessions.models import Session
from django.utils import timezone

from meshsite.celery import app
from meshsite.models import Attempt, Invitation
from threads.models import Import, Worker
from threads.transfer.models import ImportStatus


def beat(name):
    app.loader.import_default_modules()
    app.tasks[settings.CELERY_BEAT_SCHEDULE[name]["task"]]()


def ago(**time):
    return timezone.now() - timedelta(**time)


def test_logins_invitations_and_tries_go_when_they_expire(alice):
    for name, end in {"over": ago(minutes=6), "valid": ago(minutes=-1)}.items():
        Session.objects.create(pk=name, expire_date=end)
        Invitation.objects.create(digest=name, invited_by=alice, expires_at=end)
        Attempt.objects.create(key=name, at=end)

    beat("forget expired")

    assert Session.objects.get().pk == "valid"
    assert Invitation.objects.get().digest == "valid"
    assert Attempt.objects.get().key == "valid"


def test_an_import_is_listed_for_thirty_days(alice):
    for days in (29, 31):
        Import.objects.create(
            owner=alice, size=days, status=ImportStatus.FINISHED, alive_until=ago(days=days)
        )

    beat("chores")

    assert Import.objects.get().size == 29


def test_a_dead_worker_is_forgotten(alice):
    Worker.objects.create(pk="dead", alive_until=ago(hours=1))
    Worker.objects.create(pk="alive", alive_until=ago(hours=-1))

    beat("chores")

    assert Worker.objects.get().pk == "alive"
