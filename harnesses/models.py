from decimal import Decimal
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.core.validators import MinValueValidator, RegexValidator
from django.db import models as db
from django.db import transaction
from django.utils.translation import gettext_lazy as _

from harnesses.contract import Prices
from harnesses.outside.models import McpServer as McpServer
from harnesses.outside.models import WebAccess as WebAccess
from harnesses.runtimes.models import Login as Login
from harnesses.secrets import seal, unseal

MAX_MODEL_ID = 200  # With its provider's name it fits a message's `model`.


class Api(db.TextChoices):
    OPENAI = "openai", _("OpenAI-compatible")
    ANTHROPIC = "anthropic", "Anthropic"


class OwnKeys(db.TextChoices):
    NEVER = "never", _("Not allowed")
    ALLOWED = "allowed", _("Allowed")
    REQUIRED = "required", _("Required")


class HasKey(db.Model):
    encrypted_key = db.TextField(blank=True, editable=False)

    class Meta:
        abstract = True

    @property
    def key(self) -> str:
        return unseal(self.encrypted_key)

    @key.setter
    def key(self, key: str) -> None:
        self.encrypted_key = seal(key) if key else ""


class Provider(HasKey):
    """A model server. Of one that the environment names, this holds all but the key."""

    name = db.CharField(
        max_length=50,
        unique=True,
        validators=[RegexValidator(r"^[\w.-]+\Z", _("Use letters, digits, dots and hyphens."))],
        help_text=_("Picked models are stored with it, so it cannot change."),
    )
    api = db.CharField("API", max_length=20, choices=Api, default=Api.OPENAI)
    base_url = db.CharField(_("Address"), max_length=500)
    is_default = db.BooleanField(_("Default provider"), default=False)
    default_model = db.CharField(_("Default model"), max_length=255, blank=True)
    only_models = db.TextField(
        _("Only these models"),
        blank=True,
        help_text=_(
            "One id or Azure deployment a line. Leave it empty to offer all that it lists."
        ),
    )
    own_keys = db.CharField(_("Users’ own keys"), max_length=20, choices=OwnKeys, default="never")
    # What it listed last: each model's traits by its id.
    models = db.JSONField(default=dict, editable=False)
    checked_at = db.DateTimeField(_("Last checked"), null=True, editable=False)
    fault = db.CharField(max_length=40, blank=True, editable=False)

    def __str__(self) -> str:
        return self.name

    def save(self, **options: Any) -> None:
        with transaction.atomic():
            if self.is_default:
                Provider.objects.exclude(pk=self.pk).update(is_default=False)
            super().save(**options)

    @property
    def offered(self) -> list[str]:
        return self.only_models.split() or sorted(self.models)

    @property
    def takes_own_keys(self) -> bool:
        return self.own_keys != OwnKeys.NEVER


class OwnKey(HasKey):
    """A user's key for a provider, which goes only to the address that they were shown."""

    user = db.ForeignKey(settings.AUTH_USER_MODEL, db.CASCADE, related_name="+")
    provider = db.ForeignKey(Provider, db.CASCADE, related_name="+")
    base_url = db.CharField(max_length=500)

    class Meta:
        constraints = [db.UniqueConstraint(fields=["user", "provider"], name="one_own_key")]


def _price(label: Any, **options: Any) -> Any:
    limits: Any = {"max_digits": 8, "decimal_places": 4, "validators": [MinValueValidator(0)]}
    return db.DecimalField(label, **limits, **options)


class ModelTerms(db.Model):
    """A model's prices, and who may use it."""

    provider = db.ForeignKey(Provider, db.CASCADE, related_name="+", verbose_name=_("Provider"))
    model = db.CharField(
        _("Model"),
        max_length=MAX_MODEL_ID,
        blank=True,
        help_text=_("Leave it empty for all of the provider’s models that have no entry."),
    )
    input_price = _price(_("Input"), default=Decimal())
    output_price = _price(_("Output"), default=Decimal())
    cache_read_price = _price(_("Cache read"), null=True, blank=True)
    cache_write_price = _price(_("Cache write"), null=True, blank=True)
    # Apart from `groups`, so that deleting the last of them opens the model to nobody.
    restricted = db.BooleanField(_("Only for these groups"), default=False)
    groups = db.ManyToManyField(Group, blank=True, related_name="+", verbose_name=_("Groups"))

    class Meta:
        verbose_name, verbose_name_plural = _("Model"), _("Models")
        constraints = [db.UniqueConstraint(fields=["provider", "model"], name="terms_once")]

    def __str__(self) -> str:
        return f"{self.provider}::{self.model or '*'}"

    @property
    def prices(self) -> Prices:
        cached = self.cache_read_price, self.cache_write_price
        rest = (self.input_price if price is None else price for price in cached)
        return Prices(self.input_price, self.output_price, *rest)
