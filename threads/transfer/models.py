from django.conf import settings
from django.db import models
from django.utils import timezone

from nodes.models import MeshNode


class ImportStatus(models.TextChoices):
    UPLOADING = "uploading"
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNDER_WAY = (ImportStatus.UPLOADING, ImportStatus.QUEUED, ImportStatus.RUNNING)


class Import(models.Model):
    """An uploaded export, and what became of it."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    language = models.CharField(max_length=16)
    status = models.CharField(max_length=16, choices=ImportStatus, db_index=True)
    size = models.BigIntegerField()
    received = models.BigIntegerField(default=0)
    report = models.JSONField(default=dict)  # A `Report`, stored with the rows that it counts.
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    # The lease, as for a round. An upload has one too, which each piece renews.
    epoch = models.IntegerField(default=0)
    alive_until = models.DateTimeField(default=timezone.now)
    attempts = models.IntegerField(default=0)  # Since it last got any further.


class Piece(models.Model):
    """Part of an upload. It lies in the database, since hosts share no folder."""

    upload = models.ForeignKey(Import, models.CASCADE, related_name="pieces", db_index=False)
    offset = models.BigIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint("upload", "offset", name="piece_once")]


class Origin(models.Model):
    """What an import made of a conversation or a node, so that the next one knows it again."""

    node = models.OneToOneField(MeshNode, models.CASCADE, primary_key=True, related_name="+")
    key = models.CharField(max_length=32, unique=True)  # Differs from user to user.
    cells = models.JSONField(default=dict)  # By their messages' keys. Deleted ones stay listed.
    version = models.BigIntegerField(null=True)  # At which it left a plain node.
