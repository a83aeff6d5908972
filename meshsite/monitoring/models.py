from django.db import models


class Pulse(models.Model):
    """When a task that beat sent last reached a worker. There is one row."""

    at = models.DateTimeField()

    class Meta:
        default_permissions = ()


class Tally(models.Model):
    """One series of a counter, summed over all the processes that the site has ever had."""

    metric = models.TextField()
    labels = models.TextField()  # Their values, as a JSON list.
    total = models.FloatField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint("metric", "labels", name="tally_once")]
