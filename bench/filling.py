"""A grown site, written straight into its tables. Import it only where Django is set up."""

import json
import random
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from django.contrib.auth.models import Group
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import Model

from bench.vocabulary import text
from meshsite.accounts.tokens import issue
from meshsite.models import User
from nodes.models import Grant, MeshNode, Role
from nodes.patches import Json
from nodes.search import index
from threads.changes.witnesses import witness
from threads.models import Cell, Thread

SAMPLED_USERS = 20
TEAM = 20  # Users for each space. Each user is in three, and all can read the first.
BATCH = 10_000

chance = random.Random(1)


def fill(nodes: int, users: int) -> None:
    """Prints a token for each sampled user."""
    with transaction.atomic():
        people = [User.objects.create_user(f"user{number}") for number in range(users)]
        homes = [folder(f"{user.username}/Notes", user) for user in people]
        shared = _share(people, homes)
    with indexes_last():
        rows = Rows()
        for number in range(MeshNode.objects.count(), nodes, 10):
            for each in range(number, number + 7):
                place, body = chance.choice(chance.choice([homes, shared])), _page()
                path, content = f"{place.path}/Document {each}", {"text": body}
                rows.node(path, text(chance, 3), "Markdown", place.owner_id, content, body)
            chat(rows, chance.choice(people), number)
            if number % BATCH < 10:
                rows.store()
        rows.store()
    print(json.dumps([issue(user) for user in people[:SAMPLED_USERS]]))


def chats(username: str, count: int, length: int) -> str:
    """Gives a user `count` chats of `length` messages, and returns the last one's path."""
    user = User.objects.get(username=username)
    with indexes_last():
        rows = Rows()
        made = [chat(rows, user, number, length) for number in range(count)]
        rows.store()
    return made[-1]


def _share(people: list[User], homes: list[MeshNode]) -> list[MeshNode]:
    """Makes the teams' spaces and all grants. Returns the spaces' folders."""
    teams = [Group.objects.create(name=f"team{n}") for n in range(max(3, len(people) // TEAM))]
    shared = []
    for team in teams:
        space = folder(team.name, owner := chance.choice(people), "Space")
        Grant.objects.create(node=space, kind="group", group=team, role=Role.EDITOR)
        if team is teams[0]:
            Grant.objects.create(node=space, kind="everyone", role=Role.VIEWER)
        shared += [folder(f"{space.path}/Folder {number}", owner) for number in range(10)]
        Grant.objects.create(node=shared[-1], kind="private")
    for user in people:
        user.groups.set(chance.sample(teams, 3))
        for place, denied in ((chance.choice(homes), False), (chance.choice(shared), True)):
            Grant.objects.create(node=place, kind="user", user=user, role=1, denied=denied)
    return shared


def folder(path: str, owner: User, kind: str = "Folder") -> MeshNode:
    return MeshNode.objects.create(path=path, name=path, node_type=kind, owner=owner)


def _page() -> str:
    """90 words on average, and a few thousand at most."""
    return text(chance, 1 + int(chance.lognormvariate(4, 1)))


def chat(rows: "Rows", user: User, number: int, length: int = 2) -> str:
    path, main = f"{user.username}/_Thread/chat-{number}", {"main_node": user.username}
    thread = rows.node(path, text(chance, 6), Thread.NODE_TYPE, user.pk, main, "")
    rows.add(Thread, node_id=thread, asker_id=user.pk, status="idle", length=length)
    for position in range(length):
        role, body = ("assistant", _page()) if position % 2 else ("user", text(chance, 16))
        key = f"{number}-{position}"
        cell = rows.node(f"{path}/{key}", "", Cell.NODE_TYPE, user.pk, {}, body)
        place = {"thread_id": thread, "position": position, "message_id": key, "asker_id": user.pk}
        said: Json = {"role": role, "status": "completed", "text": body}
        rows.add(Cell, node_id=cell, **said, **place, witness=witness(Cell(**said)))
    return path


class Rows:
    """Gathers rows without making models of them, which would take most of the time."""

    def __init__(self) -> None:
        self._id = MeshNode.objects.latest("pk").pk
        self._tables = defaultdict[str, list[Json]](list)

    def node(self, path: str, name: str, kind: str, owner: int, content: Json, body: str) -> int:
        self._id += 1
        fields = {"path": path, "name": name, "content": json.dumps(content)}
        self.add(MeshNode, id=self._id, node_type=kind, owner_id=owner, **fields)
        self._tables["nodes_search"].append({"node_id": self._id, **index.entry(name, body)})
        return self._id

    def add(self, model: type[Model], **columns: Any) -> None:
        self._tables[model._meta.db_table].append(_defaults(model) | columns)

    @transaction.atomic
    def store(self) -> None:
        with connection.cursor() as cursor:
            for table, rows in self._tables.items():
                columns = ", ".join(f'"{name}"' for name in rows[0])
                if connection.vendor == "postgresql":
                    with cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
                        for row in rows:
                            copy.write_row([*row.values()])
                else:
                    slots = ", ".join(["%s"] * len(rows[0]))
                    insert = f"INSERT INTO {table} ({columns}) VALUES ({slots})"
                    cursor.executemany(insert, [[*row.values()] for row in rows])
        self._tables.clear()


@cache
def _defaults(model: type[Model]) -> Json:
    fields = model._meta.local_concrete_fields
    return {
        str(field.column): field.get_db_prep_save(field.get_default(), connection)
        for field in fields
    }


@contextmanager
def indexes_last() -> Iterator[None]:
    """PostgreSQL builds an index from a full table far sooner than row by row."""
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'public'"
            " AND indexname NOT IN (SELECT conname FROM pg_constraint)"
        )
        indexes = cursor.fetchall()
        for name, _ in indexes:
            cursor.execute(f'DROP INDEX "{name}"')
        # A replica checks no foreign keys, and of the site's triggers runs only this one.
        cursor.execute("ALTER TABLE nodes_search ENABLE ALWAYS TRIGGER nodes_search_place")
        cursor.execute("SET session_replication_role = replica")
        yield
        cursor.execute("RESET session_replication_role; SET maintenance_work_mem = '1GB'")
        for _, definition in indexes:
            cursor.execute(definition)
        for statement in connection.ops.sequence_reset_sql(no_style(), [MeshNode]):
            cursor.execute(statement)
        cursor.execute("VACUUM ANALYZE")  # As autovacuum would have on a grown site.
        cursor.execute("CHECKPOINT")  # So that none runs beside the measurement.
