"""Sites that only run commands, and sites that start from a backup."""

import json
from contextlib import closing, contextmanager

from bench.rig.services import Postgres
from bench.rig.site import Site

# By the ORM, so that it shares nothing with what it checks.
EVERY_ROW = """
import hashlib, json
from django.apps import apps
from django.db import connection
def plain(value):
    is_bytes = isinstance(value, bytes | memoryview)
    return hashlib.sha256(value).hexdigest() if is_bytes else repr(value)
tables = {m._meta.db_table: m._base_manager.values_list() for m in apps.get_models(True)}
with connection.cursor() as cursor:
    cursor.execute("SELECT node_id, name, words FROM nodes_search")
    tables["nodes_search"] = cursor.fetchall()
print(json.dumps({
    name: sorted(json.dumps(row, default=plain, sort_keys=True) for row in rows)
    for name, rows in tables.items()
}))
"""


def run(site, code):
    return site.manage("shell", "-v", "0", "-c", code).stdout.strip()


def every_row(site):
    return json.loads(run(site, EVERY_ROW))


@contextmanager
def unstarted(mode, **env):
    """It has no tables yet, and no process."""
    site = Site(mode, env)
    try:
        if mode == "embedded":
            yield site
            return
        with closing(Postgres()) as postgres:
            redis = f"redis://127.0.0.1:{postgres.port}"  # Required, and never used.
            cluster = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis}
            site.env = cluster | {"MESH_SECRET_KEY": "another secret " * 4} | site.env
            yield site
    finally:
        site.__exit__()


class Restored(Site):
    """With a secret of its own. In cluster mode it was migrated first, as the manual has it."""

    def __init__(self, mode, env, backup):
        super().__init__(mode, env)
        self.backup = str(backup)

    def __enter__(self):
        if self.mode == "embedded":
            self.manage("restore", self.backup)
        return super().__enter__()

    def prepare_cluster(self):
        super().prepare_cluster()
        self.manage("restore", self.backup)
