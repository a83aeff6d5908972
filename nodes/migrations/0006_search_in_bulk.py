"""On PostgreSQL, the full-text index takes many entries at little cost."""

from collections.abc import Callable
from typing import Any

from django.db import migrations

FORWARD = [
    # Whoever fills the pending list has to empty it. Beat does so long before, but for an import.
    "ALTER INDEX nodes_search_vector SET (gin_pending_list_limit = 16384)",
    # An entry that fits a page is not compressed, and so not unpacked for each search.
    "ALTER TABLE nodes_search SET (toast_tuple_target = 8160)",
]
BACKWARD = [
    "ALTER TABLE nodes_search RESET (toast_tuple_target)",
    "ALTER INDEX nodes_search_vector SET (gin_pending_list_limit = 512)",
]


def running(statements: list[str]) -> Callable[[Any, Any], None]:
    def run(apps: Any, editor: Any) -> None:
        for statement in statements if editor.connection.vendor == "postgresql" else ():
            editor.execute(statement)

    return run


class Migration(migrations.Migration):
    dependencies = [("nodes", "0005_search_by_partition")]
    operations = [migrations.RunPython(running(FORWARD), running(BACKWARD))]
