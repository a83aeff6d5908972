"""Which tables a site has after some migrations, and bringing a database to that state."""

from collections.abc import Collection

from django.apps.registry import Apps
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from meshsite.backups.archive import Migration, Table

# Tables with no model, and those of their columns that no trigger derives. They are filled last.
WITHOUT_MODEL = {"nodes_search": ["node_id", "name", "words"]}
# Installed only with single sign-on, which keeps its state in `Identity` and nothing in theirs.
OPTIONAL_APPS = {"account", "socialaccount"}


class Schema:
    """The database as it is when this is made, which may be behind the code."""

    def __init__(self) -> None:
        self._executor = MigrationExecutor(connection)
        loader = self._executor.loader
        self.applied = sorted(
            key for key in loader.applied_migrations if key[0] not in OPTIONAL_APPS
        )
        squashed = {key for each in loader.disk_migrations.values() for key in each.replaces}
        self._known = {*loader.disk_migrations, *squashed}

    def unknown(self, migrations: Collection[Migration]) -> str:
        """The name of one that this release does not have, if any."""
        return next((".".join(key) for key in migrations if key not in self._known), "")

    def models(self) -> Apps:
        loader = self._executor.loader
        return loader.project_state([key for key in self.applied if key in loader.graph.nodes]).apps

    def tables(self) -> list[Table]:
        columns = {
            model._meta.db_table: [
                str(field.column)
                for field in model._meta.local_concrete_fields
                if not field.generated
            ]
            for model in self.models().get_models(include_auto_created=True)
            if model._meta.managed and not model._meta.proxy
        }
        present = connection.introspection.table_names()
        columns |= {name: kept for name, kept in WITHOUT_MODEL.items() if name in present}
        return [Table(name=name, columns=kept) for name, kept in columns.items()]


def migrate_to(migrations: Collection[Migration]) -> None:
    """Apply exactly these, in a database with no rows. `migrate` could not: it goes one way, for
    one app, and then runs today's code on the tables."""
    for backwards in (True, False):
        executor = MigrationExecutor(connection)
        graph, applied = executor.loader.graph, executor.loader.applied_migrations
        steps = [step for step, _ in executor.migration_plan(graph.leaf_nodes(), clean_start=True)]
        plan = []
        for step in reversed(steps) if backwards else steps:
            key = step.app_label, step.name
            wanted = all(part in migrations for part in step.replaces or [key])
            if (key in applied) == backwards and wanted != backwards:
                plan.append((step, backwards))
        if plan:
            executor.migrate(None, plan)
