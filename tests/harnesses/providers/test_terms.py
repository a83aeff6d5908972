"""A model's prices, and who may use it."""

from decimal import Decimal

import pytest
from django.contrib.auth.models import Group

from harnesses.contract import End, Fault, Prices, Tariff
from harnesses.models import ModelTerms, OwnKey, Provider
from harnesses.providers.offers import choices
from nodes.models import Subgroup
from tests.harnesses.providers.runs import ask, connect, last_body
from tests.providers.scripted import refusal


@pytest.fixture
def server(start_server):
    models = {"small": {}, "large": {}}
    return connect(start_server(*models), "openai", "site", models=models)


def terms(server, model, **fields):
    return ModelTerms.objects.create(provider=server.row, model=model, **fields)


def tariff(run):
    return [event for event in run.events if isinstance(event, Tariff)][-1]


@pytest.mark.parametrize("picked", ["large", "site::large"])
def test_a_restricted_model_is_only_for_its_groups_and_their_subgroups(server, alice, picked):
    company, team = (Group.objects.create(name=name) for name in ("company", "team"))
    Subgroup.objects.create(group=company, member=team)
    terms(server, "large", restricted=True).groups.add(company)

    def outcome():
        return ask("Hi", model=picked, user_id=alice.pk).end, [c.model for c in choices(alice).all]

    barred = End(Fault.MODEL_BARRED, "large"), ["small"]
    assert (outcome(), server.received) == (barred, [])
    alice.groups.add(team)
    assert outcome() == (End(), ["large", "small"])
    company.delete()
    assert outcome() == barred


@pytest.mark.parametrize("picked", [None, "large"])
def test_a_restricted_default_neither_answers_nor_stands_in(server, alice, picked):
    terms(server, "small", restricted=True)
    server.quirk = lambda body: refusal(404, "gone", "Gone.")

    assert ask("Hi", model=picked, user_id=alice.pk).end == End(Fault.MODEL_BARRED, "small")
    assert "small" not in [request["body"]["model"] for request in server.received]
    assert choices(alice).default is None


def test_another_name_for_a_model_does_not_get_round_its_terms(server):
    terms(server, "large", restricted=True)

    run = ask("Hi", model="large:latest")

    assert (len(server.received), last_body(server)["model"]) == (1, "small")
    assert (tariff(run).model, len(run.notices)) == ("small", 1)


def test_prices_come_from_the_models_entry_or_else_its_providers(server):
    terms(server, "", input_price=1, output_price=2)
    terms(server, "large", input_price=3, output_price=15, cache_read_price=0)

    assert tariff(ask("Hi")) == Tariff("site", "small", Prices(*map(Decimal, (1, 2, 1, 1))))
    assert tariff(ask("Hi", model="large")).prices == (3, 15, 0, 3)


def test_a_users_own_key_costs_the_site_nothing(server, alice):
    terms(server, "small", input_price=1)
    Provider.objects.update(own_keys="allowed")
    OwnKey.objects.create(user=alice, provider=server.row, base_url=server.url, key="sk-own")

    assert tariff(ask("Hi", user_id=alice.pk)).prices == Prices()
