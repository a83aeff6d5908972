from django.apps import AppConfig


class ThreadsConfig(AppConfig):
    name = "threads"

    def ready(self) -> None:
        from nodes.tree import leaving
        from threads.operations import ready_to_leave
        from threads.searching import register_fields

        leaving.connect(ready_to_leave)
        register_fields()
