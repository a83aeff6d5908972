"""Every list of a site, small and then grown. For `manage.py shell`, with no worker running."""

import statistics
import sys
import time
from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.contrib.auth.models import Group
from django.core.management.color import no_style
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from bench.filling import BATCH, Rows
from harnesses.models import ModelTerms, Provider
from meshsite.accounts.tokens import issue
from meshsite.models import User
from nodes.models import MeshNode
from threads.models import Budget, Spending, Thread, Worker

FEW = 1000
PAGES = [
    *("/admin/", "/admin/threads/thread/?status__exact=executing", "/", "/chats", "/account/usage"),
    *("/api/v1/threads", "/api/v1/notifications", "/api/v1/models", "/api/v1/nodes?q=is:main"),
    *("/api/v1/threads?q=Chat", "/search?q=Chat", "/palette?q=Chat", "/notifications", "/agents"),
    *("/bin", "/api/v1/bin", "/import", "/api/v1/imports", "/api/v1/usage", "/v1/models"),
    *("/account", "/account/tokens", "/account/delete"),
]


def compare(threads: int, users: int) -> None:
    """Exits with 1 if a page needs more queries on the grown site."""
    boss = User.objects.create_superuser("boss")
    client = Client(headers={"host": "localhost", "authorization": f"Bearer {issue(boss)}"})
    client.force_login(boss)
    models = [model._meta for model in admin.site._registry]
    pages = [*(reverse(f"admin:{m.app_label}_{m.model_name}_changelist") for m in models), *PAGES]
    provider = Provider.objects.create(name="site", base_url="http://127.0.0.1:1")
    _add_threads([boss, *_add_users(range(3), provider)], range(FEW))
    before = {page: _measure(client, page)[0] for page in pages}
    _add_threads([boss, *_add_users(range(3, users), provider)], range(FEW, threads))
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # As autovacuum would have.
    print(f"{'':48} queries at {FEW}, at {threads}")
    grown = False
    for page in pages:
        queries, milliseconds = _measure(client, page)
        grown |= (grew := queries > before[page])
        print(f"{page:48} {before[page]:3} {queries:3} {milliseconds:8.1f} ms{'  GREW' * grew}")
    sys.exit(grown)


def _measure(client: Client, page: str) -> tuple[int, float]:
    times = []
    for _ in range(3):
        with CaptureQueriesContext(connection) as queries:
            start, status = time.perf_counter(), client.get(page, follow=True).status_code
            times.append((time.perf_counter() - start) * 1000)
        assert status == 200, (page, status)
    return len(queries), statistics.median(times)


@transaction.atomic
def _add_users(numbers: range, provider: Provider) -> list[User]:
    """Each with a limit and a month of usage, and for every tenth a group and its model."""
    people, today = [User.objects.create_user(f"user{n}") for n in numbers], timezone.localdate()
    for user in people[::10]:
        user.groups.add(group := Group.objects.create(name=f"team of {user}"))
        terms = ModelTerms.objects.create(provider=provider, model=f"m{user.pk}", restricted=True)
        terms.groups.add(group)
        Worker.objects.create(pk=f"worker{user.pk}", alive_until=timezone.now())
    Budget.objects.bulk_create(Budget(user=user, tokens=10**6) for user in people)
    amounts = {"provider": "site", "requests": 9, "input_tokens": 9000, "nano_cost": 10**8}
    Spending.objects.bulk_create(
        Spending(user=user, day=today - timedelta(days=ago), model=model, **amounts)
        for user in people
        for ago in range(30)
        for model in ("small", "large")
    )
    return people


def _add_threads(people: list[User], numbers: range) -> None:
    """Of every 200, five are running, queued, parked or failed. The first user owns a tenth."""
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    states: dict[int, dict[str, Any]] = {
        0: {"status": "executing", "worker": "worker"},
        1: {"status": "starting_execution", "queued_at": now},
        2: {"status": "executing", "waiting": "approval"},
        3: {"retry_at": now, "fault": "budget", "failed_at": now},
        4: {"fault": "unavailable", "failed_at": now},
    }
    rows = Rows()
    for number in numbers:
        user = people[number % len(people) if number % 10 else 0]
        path, main = f"{user.username}/_Thread/chat-{number}", {"main_node": user.username}
        node = rows.node(path, f"Chat {number}", Thread.NODE_TYPE, user.pk, main, "")
        state = {"status": "idle"} | states.get(number % 200, {})
        rows.add(Thread, node_id=node, asker_id=user.pk, **state)
        if number % BATCH == 0:
            rows.store()
    rows.store()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), [MeshNode]):
            cursor.execute(statement)
