"""History on a real streaming replica."""

from contextlib import contextmanager

import psycopg
import pytest

from bench.rig.processes import until
from bench.rig.services import Postgres
from bench.rig.site import Site
from tests.clients import Api
from tests.providers.scripted import call, stream, words
from tests.providers.server import DAILY_LIMIT

pytestmark = pytest.mark.only("cluster")


def value_of(url, query, *values):
    with psycopg.connect(url) as database:
        return database.execute(query, values).fetchone()[0]


class ReplicatedSite(Site):
    def prepare_cluster(self):
        super().prepare_cluster()
        with psycopg.connect(self.postgres.url(), autocommit=True) as primary:
            primary.execute("ALTER SYSTEM SET log_statement = 'all'")  # The replica inherits it.
        self.replica = Postgres(self.postgres)
        self._cleanup.callback(self.replica.close)
        database = self.env["DATABASE_URL"].rpartition("/")[2]
        self.env["DATABASE_REPLICA_URL"] = self.replica.url(database)

    def on_primary(self, query):
        return value_of(self.env["DATABASE_URL"], query)

    def on_replica(self, query, *values):
        return value_of(self.env["DATABASE_REPLICA_URL"], query, *values)

    def replica_text(self, message_id):
        return self.on_replica("SELECT text FROM threads_cell WHERE message_id = %s", message_id)

    @property
    def listings(self):
        return self.replica.process.output.count('"threads_cell"."enclosures"')

    @contextmanager
    def trailing(self):
        """Let the replica catch up, and then replay nothing more."""
        written = self.on_primary("SELECT pg_current_wal_lsn()")
        until(lambda: self.on_replica("SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn", written))
        self.on_replica("SELECT pg_wal_replay_pause()")
        until(lambda: self.on_replica("SELECT pg_get_wal_replay_pause_state()") == "paused")
        try:
            yield
        finally:
            self.on_replica("SELECT pg_wal_replay_resume()")


@pytest.fixture(scope="module")
def site(mode, provider):
    with ReplicatedSite(mode, provider.env) as running:
        yield running
        assert "Traceback" not in running.logs


@pytest.fixture
def api(site):
    with Api(site.url, site.accounts(1)[0]) as client:
        yield client


@pytest.fixture
def next_history(api, provider):
    def ask(chat):
        chat.submit(f"next, {api.name}").settled()
        return [text for _, text in provider.history(f"next, {api.name}")[:-1]]

    return ask


def test_b39_a_row_that_matches_its_witness_comes_from_the_replica(site, api, next_history):
    chat = api.ask("one", message_id="served")

    with site.trailing():
        # With its witness left as it was, so that the text shows where it was read.
        mark = "UPDATE threads_cell SET text = 'primary' WHERE message_id = 'served' RETURNING 1"
        site.on_primary(mark)

        assert next_history(chat) == ["one", "echo: one"]
        assert chat.texts[0] == "primary"


def test_an_edited_message_never_reaches_the_model_in_its_old_form(site, api, next_history):
    chat = api.ask("one").submit("old", message_id="edited").settled()

    with site.trailing():
        chat.resubmit("edited", text="new").settled()
        listings = site.listings

        assert next_history(chat) == ["one", "echo: one", "new", "echo: new"]
        assert (site.replica_text("edited"), site.listings) == ("old", listings + 1)


def test_a_deleted_message_never_reaches_the_model(site, api, next_history):
    chat = api.ask("one").submit("secret", message_id="deleted").settled()

    with site.trailing():
        chat.delete_from("deleted").submit("two").settled()

        assert next_history(chat) == ["one", "echo: one", "two", "echo: two"]
        assert site.replica_text("deleted") == "secret"


def test_a_cell_rewritten_in_place_never_reaches_the_model_in_its_old_form(
    site, api, provider, next_history
):
    step = stream(*words("Looking."), call(), finish="tool_calls")
    chat = api.ask(provider.script(step, DAILY_LIMIT, stream(*words(" Found it."))))
    refused = chat.answer["id"]

    with site.trailing():
        # As if the limit had lifted. A new message would move the cell as well.
        lift = "UPDATE threads_thread SET retry_at = now() WHERE retry_at IS NOT NULL RETURNING 1"
        site.on_primary(lift)
        until(lambda: chat.answer["status"] == "completed")
        assert chat.answer["id"] == refused
        listings = site.listings

        assert next_history(chat)[-1] == " Found it."
        assert (site.replica_text(refused), site.listings) == ("Looking.", listings + 1)


def test_rounds_go_on_while_the_replica_is_down(site, api, next_history):
    chat = api.ask("one").submit("two").settled()

    site.replica.process.stop()
    try:
        assert next_history(chat) == ["one", "echo: one", "two", "echo: two"]
        assert "no listing" in site.logs
    finally:
        site.replica.process.start()
        site.replica.wait()
