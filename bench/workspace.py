"""Times get, list and search through the API of a site full of documents, chats and grants."""

import argparse
import json
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import accumulate, product

import httpx2
import psycopg

from bench.rig.processes import clean_environment
from bench.rig.site import MODES, ROOT, Site

TARGET_MILLISECONDS = 50
SAMPLED_USERS = 20
TEAM = 20  # Users for each space. Each user is in three, and all can read the first.
_SYLLABLES = [a + b for a, b in product("bdfgklmnprstvz", "aeioué")]
VOCABULARY = ["".join(each) for each in product(_SYLLABLES, repeat=3)][::11]
random.Random(0).shuffle(VOCABULARY)
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))


def fill(nodes: int, users: int) -> None:
    """For `manage.py shell`. Prints a token for each sampled user."""
    from django.contrib.auth.models import Group
    from django.db import transaction

    from meshsite.accounts.tokens import issue
    from meshsite.models import User
    from nodes.models import Grant, MeshNode, Role
    from nodes.search import index
    from nodes.sql.prepared import insert
    from threads.models import Cell, Thread

    chance = random.Random(1)

    def text(length: float) -> str:
        return " ".join(chance.choices(VOCABULARY, cum_weights=_ZIPF, k=1 + int(length)))

    def page() -> str:
        return text(chance.lognormvariate(4, 1))  # 90 words on average, and a few thousand at most.

    def folder(path: str, owner: User, kind: str = "Folder") -> MeshNode:
        return MeshNode.objects.create(path=path, name=path, node_type=kind, owner=owner)

    def add(node: MeshNode, body: str) -> None:
        insert(node)
        index.put(node, body)

    def chat(user: User, number: int) -> None:
        path, main = f"{user.username}/_Thread/chat-{number}", {"main_node": user.username}
        thread = Thread(path=path, name=text(5), node_type="Thread", content=main, owner=user)
        thread.asker = user
        thread.status, thread.length = "idle", 2
        add(thread, "")
        for position, (role, body) in enumerate([("user", text(15)), ("assistant", page())]):
            key = f"{number}-{position}"
            cell = Cell(path=f"{path}/{key}", node_type=Cell.NODE_TYPE, owner=user, asker=user)
            cell.thread, cell.message_id, cell.position = thread, key, position
            cell.role, cell.status, cell.text = role, "completed", body
            add(cell, body)

    with transaction.atomic():
        people = [User.objects.create_user(f"user{number}") for number in range(users)]
        teams = [Group.objects.create(name=f"team{n}") for n in range(max(3, users // TEAM))]
        shared, homes = [], [folder(f"{user.username}/Notes", user) for user in people]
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
        for number in range(MeshNode.objects.count(), nodes, 10):
            for each in range(number, number + 7):
                place, body = chance.choice(chance.choice([homes, shared])), page()
                path, name = f"{place.path}/Document {each}", text(2)
                fields = {"node_type": "Markdown", "content": {"text": body}}
                add(MeshNode(path=path, name=name, owner_id=place.owner_id, **fields), body)
            chat(chance.choice(people), number)
        print(json.dumps([issue(user) for user in people[:SAMPLED_USERS]]))


def measure(url: str, tokens: list[str], requests: int) -> bool:
    chance, met = random.Random(2), True
    client = httpx2.Client(base_url=f"{url}/api/v1", trust_env=False, verify=False, timeout=60)

    def get(token: str, address: str) -> httpx2.Response:
        return client.get(address, headers={"Authorization": f"Bearer {token}"}).raise_for_status()

    def words(*ranks: range) -> str:
        return " ".join(VOCABULARY[chance.choice(each)] for each in ranks)

    documents = {
        token: [
            row["path"] for row in get(token, f"/nodes?q={VOCABULARY[9]} is:main").json()["results"]
        ]
        for token in tokens
    }
    found = "/nodes?limit=20&q="
    cases: dict[str, Callable[[str], str]] = {
        "get": lambda path: f"/nodes/{path}",
        "list a folder": lambda path: f'/nodes?q=namespace:"{path.rpartition("/")[0]}"',
        "search, rare word": lambda _: found + words(range(5000, 50_000)),
        "search, middling word": lambda _: found + words(range(50, 500)),
        "search, common word": lambda _: found + words(range(10)),
        "search, two words": lambda _: found + words(range(10), range(50, 500)),
        "search, common phrase": lambda _: f'{found}"{words(range(10), range(10))}"',
    }
    for name, address in cases.items():
        times = []
        for token in chance.choices(tokens, k=requests):
            asked, start = address(chance.choice(documents[token])), time.perf_counter()
            get(token, asked)
            times.append((time.perf_counter() - start) * 1000)
        p50, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        met &= (within := p95 <= TARGET_MILLISECONDS)
        print(f"{name:24} p50 {p50:6.1f} ms  p95 {p95:6.1f} ms  {'met' if within else 'MISSED'}")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=MODES, default=MODES[0])
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--users", type=int, default=1000)
    parser.add_argument("--requests", type=int, default=100, help="of each kind")
    options = parser.parse_args()

    with Site(options.mode) as site:
        script = f"from bench.workspace import fill; fill({options.nodes}, {options.users})"
        # Not `site.manage`, which would give up on a large site.
        filled = subprocess.check_output(
            [sys.executable, ROOT / "manage.py", "shell", "-v", "0", "-c", script],
            env=clean_environment(site.folder) | site.env,
        )
        if options.mode == "cluster":
            with psycopg.connect(site.env["DATABASE_URL"], autocommit=True) as database:
                database.execute("VACUUM ANALYZE")  # As autovacuum would have on a grown site.
        print(f"{options.mode}: {options.nodes} nodes, {options.users} users")
        return 0 if measure(site.url, json.loads(filled), options.requests) else 1


if __name__ == "__main__":
    sys.exit(main())
