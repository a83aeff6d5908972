from datetime import datetime, timedelta

import pytest
from django.contrib.auth.models import Group
from django.test import Client
from django.utils import timezone

from harnesses.contract import Step, ToolCall, Usage
from meshsite.accounts import tokens
from nodes.models import Subgroup
from tests.threads.engine.inside import answer, claim, messages, start, state
from threads import operations
from threads.api import docs
from threads.engine import delegation, watchdog
from threads.models import Thread
from threads.usage import budgets
from threads.usage.models import NANO, Budget, Spending


def spend(user, tokens=0, cost=0, days_ago=0):
    day = timezone.localdate() - timedelta(days=days_ago)
    Spending.objects.create(user=user, day=day, input_tokens=tokens, nano_cost=cost * NANO)


def group(name, *members):
    made = Group.objects.create(name=name)
    made.user_set.set(members)
    return made


@pytest.mark.parametrize(
    ("limit", "said"), [({"tokens": 1000}, "1,000 tokens"), ({"cost": 2}, "a cost of 2.00")]
)
def test_a_reached_limit_requeues_until_midnight_and_asks_no_model(alice, limit, said):
    Budget.objects.create(user=alice, **limit)
    spend(alice, 1000, 2)
    thread = start(alice, "one")

    assert answer("Never.") is None

    cell, late = messages(thread)[-1], datetime.fromisoformat(state(thread)["retry_at"])
    assert [m["status"] for m in messages(thread)] == ["queued", "error"]
    assert f"Yours is {said}. It lifts at 00:00 UTC" in cell["error"]
    assert timedelta() <= late - budgets.lifts_at() < timedelta(minutes=1)
    watchdog.patrol()
    assert claim() is None


def test_a_tool_loop_stops_at_the_limit_and_goes_on_from_there_once_it_is_raised(alice):
    Budget.objects.create(tokens=100)
    thread = start(alice, "one")
    steps = [Step([ToolCall(name, "get", "{}")]) for name in "ab"]
    answer(Usage("m", 59, 1), steps[0], Usage("m", 59, 1), steps[1], "Never.")
    refused = messages(thread)[-1]

    Budget.objects.update(tokens=1000)
    operations.lift_budgets()
    task = answer("Done.")

    cell = messages(thread)[-1]
    assert (refused["status"], len(refused["tool_calls"])) == ("error", 2)
    assert (cell["id"], cell["text"], len(task.history)) == (refused["id"], "Done.", 3)


def test_a_sub_thread_that_waits_for_the_limit_keeps_its_parent_parked(alice):
    Budget.objects.create(tokens=100)
    thread = start(alice, "one")
    task = '{"agent": "Researcher", "task": "Look."}'
    answer(Usage("m", 100, 1), Step([ToolCall("a", "delegate_to_agent", task)]))

    assert answer("Never.") is None
    delegation.collect()
    assert (state(thread)["waiting_for"], claim()) == ("sub_threads", None)
    assert Thread.objects.get(depth=1).fault == "budget"

    Budget.objects.all().delete()
    watchdog.patrol()
    answer("Found.", Usage("m", 20, 1))
    delegation.collect()
    answer("Done.", Usage("m", 3, 1))
    assert Spending.objects.get().input_tokens == 123
    assert messages(thread)[-1]["status"] == "completed"


def test_the_nearest_personal_limit_holds_and_among_groups_the_most_generous(alice):
    spend(alice, 100)
    spend(alice, 10_000, days_ago=1)
    team, company = group("team", alice), group("company")
    Subgroup.objects.create(group=company, member=team)
    steps = [
        ({"tokens": 101}, False),
        ({"group": group("others"), "tokens": 1}, False),
        ({"group": team, "tokens": 100}, True),
        ({"group": company, "tokens": 500}, False),
        ({"user": alice, "tokens": 0}, True),
    ]

    for limit, is_reached in steps:
        Budget.objects.create(**limit)
        assert bool(budgets.reached(alice.pk)) == is_reached, limit


def test_a_shared_limit_counts_each_nested_member_once_and_binds_them_all(alice, django_user_model):
    bob, carol = (django_user_model.objects.create_user(name) for name in ("bob", "carol"))
    company = group("company", alice, bob)
    Subgroup.objects.create(group=company, member=group("team", bob, carol))
    Budget.objects.create(group=company, shared=True, tokens=100)
    Budget.objects.create(user=alice)
    spend(bob, 60)
    assert budgets.refusal(alice.pk) is None

    spend(carol, 40)

    assert "The group “company” shares 100 tokens." in budgets.refusal(alice.pk).detail


def test_the_api_gives_ones_own_usage_and_limits(alice, django_user_model):
    bob = django_user_model.objects.create_user("bob")
    Budget.objects.create(tokens=100)
    Budget.objects.create(group=group("Crew", alice, bob), shared=True, cost=5)
    spend(alice, 10, 2)
    spend(alice, 7, days_ago=1)
    spend(bob, 1000, 3)
    headers = {"Authorization": f"Bearer {tokens.issue(alice, read_only=True)}"}

    usage = docs.Usage.model_validate(Client().get("/api/v1/usage", headers=headers).json())

    assert [(day.tokens, day.cost) for day in usage.days] == [(0, 0)] * 28 + [(7, 0), (10, 2)]
    assert [model.tokens for model in usage.models] == [17]
    limits = [(each.group, each.max_tokens, each.cost, each.reached) for each in usage.limits]
    assert limits == [(None, 100, 2, False), ("Crew", None, 5, True)]
    assert usage.lifts_at == budgets.lifts_at()
