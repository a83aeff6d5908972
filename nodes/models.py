from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import models
from django.utils import timezone

from nodes import paths


class PathField(models.TextField):
    """Sorts by code point on both databases, so that a subtree is one range of an index."""

    def db_parameters(self, connection: Any) -> Any:
        collation = "C" if connection.vendor == "postgresql" else None
        return {**super().db_parameters(connection), "collation": collation}


def folder_of() -> models.Func:
    """A node's path up to and including its last slash; empty for a home or a space."""
    template = "rtrim(%(expressions)s, replace(%(expressions)s, '/', ''))"
    return models.Func(models.F("path"), template=template, output_field=models.TextField())


class Role(models.IntegerChoices):
    NONE = 0
    VIEWER = 1
    EDITOR = 2
    ADMIN = 3


class MeshNode(models.Model):
    """Anything that has a path. Its `id` is its identity, and never changes."""

    path = PathField(unique=True)
    name = models.CharField(max_length=255, blank=True)
    node_type = models.CharField(max_length=64)
    content = models.JSONField(default=dict, blank=True)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False
    )
    # A draft, a queued message or an earlier branch, which no grant reaches.
    owner_only = models.BooleanField(default=False)
    # Counts real changes, and so numbers the node's live stream.
    version = models.BigIntegerField(default=1)
    created_at = models.DateTimeField(default=timezone.now)
    modified_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["owner", "node_type", "id"], name="node_by_owner"),
            models.Index(folder_of(), "path", name="node_by_folder"),
            models.Index(fields=["node_type", "path"], name="node_by_type"),
        ]

    @property
    def is_top(self) -> bool:
        return paths.partition(self.path) == self.path


class Grant(models.Model):
    """Gives or denies a role on a node and all under it, or makes that subtree private."""

    class Kind(models.TextChoices):
        PRIVATE = "private"
        EVERYONE = "everyone"
        GROUP = "group"
        USER = "user"

    node = models.ForeignKey(MeshNode, models.CASCADE, related_name="grants")
    kind = models.CharField(max_length=8, choices=Kind, db_index=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    group = models.ForeignKey(Group, models.CASCADE, null=True, related_name="+")
    role = models.SmallIntegerField(choices=Role, default=Role.NONE)
    denied = models.BooleanField(default=False)


class Subgroup(models.Model):
    """The members of `member` count as members of `group` for sharing."""

    group = models.ForeignKey(Group, models.CASCADE, related_name="+")
    member = models.ForeignKey(Group, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint("group", "member", name="subgroup_once")]


class Blob(models.Model):
    """The bytes of one upload, kept for as long as a version refers to them."""

    key = models.CharField(max_length=32, primary_key=True)  # Random, so that nobody guesses it.
    digest = models.CharField(max_length=64, unique=True)  # Of the content that goes with it.
    # Of an image: a smaller PNG or JPEG, for models and previews.
    picture_type = models.CharField(max_length=16, blank=True)
    picture = models.BinaryField(default=b"")
    data = models.BinaryField()  # Last, so that SQLite reads the others without passing it.


class Version(models.Model):
    """A node as one change left it."""

    node = models.ForeignKey(MeshNode, models.CASCADE, related_name="versions", db_index=False)
    number = models.BigIntegerField()
    name = models.CharField(max_length=255)
    node_type = models.CharField(max_length=64)
    content = models.JSONField()
    blob = models.ForeignKey(Blob, models.DO_NOTHING, null=True, related_name="versions")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    # Set if an agent made the change for `author`.
    agent = models.CharField(max_length=255, blank=True)
    thread = models.ForeignKey(MeshNode, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint("node", "number", name="version_once")]


class Binned(models.Model):
    """A deleted subtree. It lies under `_Bin/`, where nobody has a role, until it is purged."""

    node = models.OneToOneField(MeshNode, models.CASCADE, primary_key=True, related_name="+")
    came_from = PathField()
    # By id, since it may move, and another may take its path. None for a space, or once purged.
    folder = models.ForeignKey(MeshNode, models.SET_NULL, null=True, related_name="+")
    deleted_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    deleted_at = models.DateTimeField(default=timezone.now, db_index=True)

    @property
    def belongs_at(self) -> str | None:
        """Its path in the folder that it was in, wherever that is now, unless that is gone too."""
        if self.folder and paths.partition(self.folder.path) != paths.BIN:
            return f"{self.folder.path}/{paths.last(self.came_from)}"
        return None if paths.parent(self.came_from) else self.came_from

    @property
    def path(self) -> str:
        return self.belongs_at or self.came_from
