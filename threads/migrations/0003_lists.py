from typing import Any

from django.conf import settings
from django.db import migrations, models

from nodes.search import index

OPEN = models.Q(parent__isnull=True) & ~models.Q(status="done")
SHELVES = {
    "pinned": OPEN & models.Q(pinned=True),
    "recent": OPEN & models.Q(pinned=False),
    "done": models.Q(parent__isnull=True, status="done"),
}


def index_names(apps: Any, editor: Any) -> None:
    for thread in apps.get_model("threads", "Thread").objects.only("name").iterator():
        index.put(thread, "")


class Migration(migrations.Migration):
    dependencies = [
        ("nodes", "0002_search"),
        ("threads", "0002_tools"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        *(
            migrations.AddField("thread", name, models.BooleanField(default=False))
            for name in ("named", "pinned", "unread")
        ),
        migrations.AddField(
            "thread",
            "asker",
            models.ForeignKey(
                settings.AUTH_USER_MODEL,
                models.DO_NOTHING,
                related_name="+",
                db_index=False,
                db_constraint=False,
                default=0,
            ),
            preserve_default=False,
        ),
        migrations.AddIndex(
            "thread",
            models.Index(fields=["asker"], name="thread_unread", condition=models.Q(unread=True)),
        ),
        *(
            migrations.AddIndex(
                "thread",
                models.Index(
                    fields=["asker", "active_at", "node"], name=f"thread_{name}", condition=shelf
                ),
            )
            for name, shelf in SHELVES.items()
        ),
        migrations.RunSQL(
            "UPDATE threads_thread SET asker_id ="
            " (SELECT owner_id FROM nodes_meshnode WHERE id = threads_thread.node_id)",
            migrations.RunSQL.noop,
        ),
        migrations.RunPython(index_names, migrations.RunPython.noop),
    ]
