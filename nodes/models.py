from django.conf import settings
from django.db import models
from django.utils import timezone

from nodes import paths


class MeshNode(models.Model):
    """Anything that has a path. Its `id` is its identity, and never changes."""

    path = models.CharField(max_length=paths.MAX_BYTES, unique=True)
    name = models.CharField(max_length=255, blank=True)
    node_type = models.CharField(max_length=64)
    content = models.JSONField(default=dict, blank=True)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False
    )
    # Counts real changes, and so numbers the node's live stream.
    version = models.BigIntegerField(default=1)
    created_at = models.DateTimeField(default=timezone.now)
    modified_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["owner", "node_type", "id"], name="node_by_owner")]
