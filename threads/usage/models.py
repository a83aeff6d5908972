from django.conf import settings
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

NANO = 10**9  # Costs are whole billionths, which both databases add up exactly.
TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
AMOUNTS = ("requests", *TOKENS, "estimated_tokens", "nano_cost")


class Spending(models.Model):
    """The ledger: what one user spent on one model on one day. It only ever grows."""

    # No constraint: what an account cost stays on the books when the account goes.
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.DO_NOTHING,
        related_name="+",
        db_index=False,
        db_constraint=False,
    )
    day = models.DateField()
    provider = models.CharField(max_length=255)  # Or the harness, if that has its own.
    model = models.CharField(max_length=255)
    requests = models.BigIntegerField(default=0)
    input_tokens = models.BigIntegerField(default=0)  # Cached ones included.
    output_tokens = models.BigIntegerField(default=0)
    cache_read_tokens = models.BigIntegerField(default=0)
    cache_write_tokens = models.BigIntegerField(default=0)
    estimated_tokens = models.BigIntegerField(default=0)  # Those that no provider reported.
    nano_cost = models.BigIntegerField(default=0)

    class Meta:
        verbose_name = verbose_name_plural = _("Usage")
        default_permissions = ["view"]
        constraints = [
            models.UniqueConstraint("user", "day", "provider", "model", name="spending_once")
        ]
        indexes = [models.Index(fields=["day"], name="spending_by_day")]


class Budget(models.Model):
    """A daily limit for a user, for a group, or with neither for everyone."""

    user = models.OneToOneField(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("User"),
    )
    group = models.ForeignKey(
        Group,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("Group"),
        help_text=_("With neither a user nor a group, the limit is for everyone."),
    )
    shared = models.BooleanField(
        _("Shared"),
        default=False,
        help_text=_("All members draw on one amount. Otherwise each of them gets this much."),
    )
    tokens = models.PositiveBigIntegerField(_("Tokens a day"), null=True, blank=True)
    cost = models.DecimalField(
        _("Cost a day"),
        max_digits=11,
        decimal_places=2,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text=_("In the currency of the models’ prices. An empty field sets no limit."),
    )

    class Meta:
        verbose_name, verbose_name_plural = _("Daily limit"), _("Daily limits")

    def __str__(self) -> str:
        return str(self.user or self.group or _("Everyone"))

    def clean(self) -> None:
        if self.user_id and (self.group_id or self.shared):
            raise ValidationError(_("A user’s limit has no group, and is not shared."))
        same = Budget.objects.filter(user=None, group=self.group_id, shared=self.shared)
        if not self.user_id and same.exclude(pk=self.pk).exists():
            raise ValidationError(_("There is such a limit already. Change that one."))
