"""Which provider, model and key answer a pick."""

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from bench.rig.processes import free_port, until
from harnesses import tasks
from harnesses.contract import End, Fault
from harnesses.models import OwnKey, Provider
from harnesses.providers.offers import choices
from harnesses.secrets import seal
from tests.harnesses.providers.runs import ask, connect, last_body
from tests.providers.scripted import WRONG_KEY, refusal


@pytest.fixture
def two(start_server):
    first = connect(start_server("shared", "text-embedding-3"), "openai", "first")
    return first, connect(start_server("shared", "a/b:c@d"), "anthropic", "second")


def key_sent(server):
    return server.received[-1]["headers"]["Authorization"].removeprefix("Bearer ")


@pytest.mark.parametrize(
    ("picked", "number", "model"),
    [
        (None, 0, "shared"),
        ("shared", 0, "shared"),
        ("second::shared", 1, "shared"),
        ("a/b:c@d", 1, "a/b:c@d"),
        ("an-alias", 0, "an-alias"),
    ],
)
def test_a_pick_reaches_its_provider(two, picked, number, model):
    assert ask("Hi", model=picked).notices == []
    assert (last_body(two[number])["model"], two[1 - number].received) == (model, [])


@pytest.mark.parametrize("picked", ["first::old", "old"])
def test_b25_the_default_stands_in_for_a_model_that_is_gone_and_both_are_named(two, picked):
    Provider.objects.filter(name="first").update(only_models="shared old")
    for server in two:
        server.quirk = lambda body: body["model"] == "old" and refusal(404, "gone", "Gone.")

    run = ask("Hi", model=picked)

    assert run.notices == [f"The model {picked} is not available, so shared took its place."]
    assert (run.text, last_body(two[0])["model"]) == ("echo: Hi", "shared")


def test_without_a_default_the_error_says_what_there_is(start_server):
    assert ask("Hi").end.fault is Fault.NO_PROVIDER
    connect(start_server("a", "b"), "openai", default_model="")

    assert ask("Hi").end == End(Fault.NO_MODEL, "a, b")
    assert ask("Hi", model="removed::c").end == End(Fault.MODEL_MISSING, "removed::c")


def test_the_environments_providers_stand_beside_the_stored(start_server, settings, alice):
    local, claude = start_server("llama"), start_server("claude")
    stored = connect(start_server(), "openai", "stored")
    settings.ANTHROPIC_BASE_URL, settings.ANTHROPIC_API_KEY = claude.anthropic_url, "sk-of-env"
    ask("To the stored")
    settings.OPENAI_BASE_URL = local.url
    ask("To its only model")
    settings.MESH_MODEL = "claude"
    ask("To the one that lists it")

    assert [len(server.received) for server in (stored, local, claude)] == [1, 1, 1]
    assert (key_sent(local), key_sent(claude)) == ("none", "sk-of-env")
    assert choices(alice).default.id == "env-anthropic::claude"
    assert Provider.objects.get(name="env-anthropic").encrypted_key == ""


def test_beat_stores_the_lists_and_one_that_is_down_keeps_its_last(two, alice):
    down = f"http://127.0.0.1:{free_port()}/v1"
    Provider.objects.create(name="down", base_url=down, models={"kept": {}})

    tasks.discover_models()

    until(lambda: not Provider.objects.filter(checked_at=None))
    groups = {name: [c.model for c in group] for name, group in choices(alice).groups.items()}
    assert groups == {"first": ["shared"], "second": ["a/b:c@d", "shared"], "down": ["kept"]}
    assert Provider.objects.get(name="down").fault == Fault.UNREACHABLE


def test_a_users_key_serves_them_alone_while_it_is_allowed(either, alice):
    row, rows = either.row, Provider.objects.all()
    own = OwnKey.objects.create(user=alice, provider=row, base_url=row.base_url, key="sk-alice")

    def sent(user_id):
        return ask("Hi", user_id=user_id).end.fault or key_sent(either)

    assert sent(alice.pk) == "sk-of-the-site"
    rows.update(own_keys="allowed")
    assert (sent(alice.pk), sent(0)) == ("sk-alice", "sk-of-the-site")
    rows.update(own_keys="required")
    assert (sent(alice.pk), sent(0)) == ("sk-alice", Fault.NO_OWN_KEY)
    own.key = WRONG_KEY
    own.save()
    assert sent(alice.pk) is Fault.BAD_OWN_KEY
    rows.update(base_url=f"{row.base_url}/moved")
    assert (sent(alice.pk), choices(alice).all) == (Fault.NO_OWN_KEY, [])


def test_the_provider_of_an_earlier_version_goes_on_answering(start_server, alice):
    server, before = start_server("a", "b"), [("harnesses", "0001_initial")]
    rows = MigrationExecutor(connection).migrate(before).apps.get_model("harnesses", "Provider")
    fields = {"encrypted_key": seal("sk-old"), "default_model": "b", "models": ["a", "b"]}
    rows.objects.create(base_url=server.url, **fields)
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())

    assert ask("Hi").text == "echo: Hi"
    assert (last_body(server)["model"], key_sent(server)) == ("b", "sk-old")
    assert [choice.id for choice in choices(alice).all] == ["127.0.0.1::a", "127.0.0.1::b"]


@pytest.mark.parametrize("own_key", [False, True])
def test_the_sdks_variables_reach_only_the_environments_host(
    either, own_key, alice, settings, monkeypatch
):
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway: hush")
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "hush")
    row = either.row
    Provider.objects.update(own_keys="allowed", is_default=True)
    if own_key:
        OwnKey.objects.create(user=alice, provider=row, base_url=row.base_url, key="sk-own")

    assert ask("Hi", user_id=alice.pk).end == End()
    assert "hush" not in either.received[-1]["headers"].values()

    setattr(settings, f"{row.api.upper()}_BASE_URL", row.base_url)
    assert ask("Hi", user_id=alice.pk).end == End()
    assert either.received[-1]["headers"]["X-Gateway"] == "hush"
