from django.apps import AppConfig
from django.db.models.signals import post_migrate


class ThreadsConfig(AppConfig):
    name = "threads"

    def ready(self) -> None:
        from nodes.operations import SCHEMAS
        from nodes.tree import leaving
        from threads.agents import schemas, shipped
        from threads.operations import ready_to_leave
        from threads.searching import register_fields

        leaving.connect(ready_to_leave)
        register_fields()
        SCHEMAS.update({schemas.AGENT: schemas.Agent, schemas.SKILL: schemas.Skill})
        post_migrate.connect(shipped.publish, sender=self)
