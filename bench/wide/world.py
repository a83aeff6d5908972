"""Fills a new site with the people and the data of one scale. For `manage.py shell`."""

import json

from django.contrib.auth.models import Group
from django.db import transaction
from django.test import Client

from bench import filling
from bench.filling import Rows, chance, folder
from bench.vocabulary import text
from bench.wide import sizes
from meshsite.accounts.tokens import issue
from meshsite.models import User
from nodes import operations, tree
from nodes.models import Grant, MeshNode, Role, Version
from nodes.operations import DOCUMENT, NodeFields
from threads.agents.schemas import AGENT


def build(seed: int, scale: int) -> None:
    """Prints the accounts: the owner's, the guest's, the admin's, and then the crowd's."""
    chance.seed(f"{seed} {scale}")
    with transaction.atomic():
        owner, guest = User.objects.create_user("olga"), User.objects.create_user("gus")
        admin = User.objects.create_superuser("ada")
        others = [User.objects.create_user(f"user{n}") for n in range(sizes.USERS.at(scale))]
        crowd = others[: sizes.VIEWERS.at(scale)]
        Group.objects.create(name="crowd").user_set.set(crowd)
        _furnish(owner, scale)
        shared = [
            folder(f"{user.username}/Shared {number}", user)
            for number, user in enumerate(chance.choices(crowd, k=sizes.GRANTS.at(scale) - 1))
        ]
        shared.append(folder(f"{owner.username}/Shared", owner))
        for node in shared:
            Grant.objects.create(node=node, kind="user", user=guest, role=Role.EDITOR)
        notes = folder(f"{owner.username}/Notes", owner)
        accounts = [_account(user) for user in (owner, guest, admin, *crowd)]
    with filling.indexes_last():
        rows = Rows()
        filling.chat(rows, owner, 0, sizes.MESSAGES.at(scale))
        filling.chat(rows, admin, 0, sizes.FEWER_MESSAGES.at(scale))
        chats = {owner: sizes.CHATS.at(scale), guest: sizes.CHATS.usual}
        for user, count in (dict.fromkeys(crowd, 10) | chats).items():
            for number in range(1, count + 1):
                filling.chat(rows, user, number)
        for place, count in (dict.fromkeys(shared, 1) | {notes: sizes.DOCUMENTS.at(scale)}).items():
            for number in range(count):
                path, body = f"{place.path}/Document {number}", f"minutes {text(chance, 90)}"
                rows.node(
                    path, f"Document {number}", DOCUMENT, place.owner_id, {"text": body}, body
                )
        rows.store()
    print(json.dumps(accounts))


def _furnish(owner: User, scale: int) -> None:
    def create(name: str, kind: str = DOCUMENT, **content: str) -> MeshNode:
        fields = NodeFields(node_type=kind, content=content)
        return operations.create(owner, f"{owner.username}/{name}", fields)

    for number in range(sizes.AGENTS.at(scale)):
        create(f"Agents/Helper{number}", AGENT, instructions=text(chance, 50))
    for number in range(sizes.BINNED.at(scale)):
        tree.delete(owner, create(f"Old {number}", text=text(chance, 50)).path)
    create("Long", text="\n\n".join(text(chance, 12) for _ in range(sizes.LINES.at(scale))))
    node, last = create("Revised", text="First"), sizes.VERSIONS.at(scale)
    Version.objects.bulk_create(
        Version(node=node, number=number, node_type=DOCUMENT, content={"text": text(chance, 90)})
        for number in range(2, last + 1)
    )
    MeshNode.objects.filter(pk=node.pk).update(version=last)


def _account(user: User) -> tuple[str, str, str]:
    (browser := Client()).force_login(user)
    return user.username, issue(user), browser.cookies["sessionid"].value
