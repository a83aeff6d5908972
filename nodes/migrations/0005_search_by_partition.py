"""On PostgreSQL, the full-text index also knows each node's name, and its home or space."""

from collections.abc import Callable
from typing import Any

from django.db import migrations

# By id, so that renaming a space rewrites no entry. The bin has none, so deleting does not either.
_TOP = "SELECT top.id FROM nodes_meshnode top WHERE top.path = split_part({}.path, '/', 1)"
_INDEX = "CREATE INDEX nodes_search_vector ON nodes_search USING gin ({}) WITH (gin_pending_list_limit = 512)"

FORWARD = [
    "DROP INDEX nodes_search_vector",
    "ALTER TABLE nodes_search ADD COLUMN top bigint",
    f"UPDATE nodes_search SET top = ({_TOP.format('node')}) FROM nodes_meshnode node WHERE node.id = node_id",
    _INDEX.format("vector, array_to_tsvector(string_to_array(btrim(name), ' ')), (ARRAY[top])"),
    "CREATE FUNCTION nodes_search_place() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
    f" new.top := (SELECT ({_TOP.format('node')}) FROM nodes_meshnode node WHERE node.id = new.node_id);"
    " RETURN new; END $$",
    "CREATE TRIGGER nodes_search_place BEFORE INSERT ON nodes_search FOR EACH ROW EXECUTE FUNCTION nodes_search_place()",
    "CREATE FUNCTION nodes_search_follow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
    f" UPDATE nodes_search SET top = moved.id FROM ({_TOP.format('new')}) AS moved"
    " WHERE node_id = new.id AND top IS DISTINCT FROM moved.id; RETURN NULL; END $$",
    "CREATE TRIGGER nodes_search_follow AFTER UPDATE OF path ON nodes_meshnode FOR EACH ROW"
    " WHEN (split_part(old.path, '/', 1) <> split_part(new.path, '/', 1)) EXECUTE FUNCTION nodes_search_follow()",
    # With the usual 100 buckets, a space of thousands of nodes looks empty on a large site.
    "ALTER TABLE nodes_meshnode ALTER COLUMN path SET STATISTICS 1000",
]
BACKWARD = [
    "ALTER TABLE nodes_meshnode ALTER COLUMN path SET STATISTICS -1",
    "DROP FUNCTION nodes_search_place, nodes_search_follow CASCADE",
    "ALTER TABLE nodes_search DROP COLUMN top",
    _INDEX.format("vector"),
]


def running(statements: list[str]) -> Callable[[Any, Any], None]:
    def run(apps: Any, editor: Any) -> None:
        for statement in statements if editor.connection.vendor == "postgresql" else ():
            editor.execute(statement)

    return run


class Migration(migrations.Migration):
    dependencies = [("nodes", "0004_files")]
    operations = [migrations.RunPython(running(FORWARD), running(BACKWARD))]
