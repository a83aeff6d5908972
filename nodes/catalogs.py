"""Nodes that come with the site, such as `Agent/Assistant`. Everyone reads them, nobody writes."""

from collections.abc import Mapping

from django.contrib.auth import get_user_model
from django.db import transaction

from nodes import operations
from nodes.access import Role, User
from nodes.models import Grant, MeshNode
from nodes.operations import NodeFields
from nodes.sql.subtrees import children_of

SITE = "_site"  # The account that owns them. It cannot sign in, and no user can take its name.


def site_account() -> User:
    users = get_user_model().objects
    # Without `save`, which would give it a home.
    users.bulk_create([users.model(username=SITE, is_active=False)], ignore_conflicts=True)
    return users.get(username=SITE)


@transaction.atomic
def publish(catalog: str, entries: Mapping[str, NodeFields]) -> None:
    """Make `entries` all that lies under `catalog`, one of `paths.RESERVED`. For `post_migrate`."""
    site = site_account()
    wanted = {f"{catalog}/{key}": fields for key, fields in entries.items()}
    MeshNode.objects.filter(children_of(catalog)).exclude(path__in=wanted).delete()
    top = {catalog: NodeFields(node_type=operations.SPACE, name=catalog)}
    for path, fields in (top | wanted).items():
        values = fields.model_dump()
        node, new = MeshNode.objects.get_or_create(path=path, defaults=values | {"owner": site})
        if new or operations.write(node, values):
            operations.record(site, node)
        if node.is_top:
            node.grants.get_or_create(kind=Grant.Kind.EVERYONE, role=Role.VIEWER)
