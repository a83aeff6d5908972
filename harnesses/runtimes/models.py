from django.conf import settings
from django.db import models


class Login(models.Model):
    """A user's own key for one harness. No node holds it, so no grant or search reaches it."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    harness = models.CharField(max_length=255)
    sealed_key = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint("user", "harness", name="login_once")]
