"""The full-text index, which has no model since each database has its own kind."""

from collections.abc import Callable
from typing import Any

from django.db import migrations

_ADD = "INSERT INTO nodes_search_fts (rowid, words) VALUES (new.node_id, new.words);"
_REMOVE = "INSERT INTO nodes_search_fts (nodes_search_fts, rowid, words) VALUES ('delete', old.node_id, old.words);"

CREATE = {
    "sqlite": [
        "CREATE TABLE nodes_search (node_id integer PRIMARY KEY REFERENCES nodes_meshnode (id) ON DELETE CASCADE, name text NOT NULL, words text NOT NULL)",
        # The words arrive folded and spaced, and `ascii` leaves them as they are.
        "CREATE VIRTUAL TABLE nodes_search_fts USING fts5(words, content=nodes_search, content_rowid=node_id, tokenize=ascii, detail=none, columnsize=0)",
        f"CREATE TRIGGER nodes_search_insert AFTER INSERT ON nodes_search BEGIN {_ADD} END",
        f"CREATE TRIGGER nodes_search_update AFTER UPDATE ON nodes_search BEGIN {_REMOVE} {_ADD} END",
        f"CREATE TRIGGER nodes_search_delete AFTER DELETE ON nodes_search BEGIN {_REMOVE} END",
    ],
    "postgresql": [
        "CREATE TABLE nodes_search (node_id bigint PRIMARY KEY, name text NOT NULL, words text NOT NULL,"
        " vector tsvector GENERATED ALWAYS AS (array_to_tsvector(string_to_array(btrim(words), ' '))) STORED)",
        # Every search reads the whole pending list, so it is kept short.
        "CREATE INDEX nodes_search_vector ON nodes_search USING gin (vector) WITH (gin_pending_list_limit = 512)",
        # Not a foreign key, which would cost each message a check and make `flush` fail.
        "CREATE FUNCTION nodes_search_forget() RETURNS trigger LANGUAGE plpgsql AS"
        " $$ BEGIN DELETE FROM nodes_search WHERE node_id = old.id; RETURN NULL; END $$",
        "CREATE TRIGGER nodes_search_forget AFTER DELETE ON nodes_meshnode FOR EACH ROW EXECUTE FUNCTION nodes_search_forget()",
    ],
}
DROP = {
    "sqlite": ["DROP TABLE nodes_search", "DROP TABLE nodes_search_fts"],
    "postgresql": ["DROP FUNCTION nodes_search_forget CASCADE", "DROP TABLE nodes_search"],
}


def running(statements: dict[str, list[str]]) -> Callable[[Any, Any], None]:
    def run(apps: Any, editor: Any) -> None:
        for statement in statements[editor.connection.vendor]:
            editor.execute(statement)

    return run


class Migration(migrations.Migration):
    dependencies = [("nodes", "0001_initial")]
    operations = [migrations.RunPython(running(CREATE), running(DROP))]
