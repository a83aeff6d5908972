import json

from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from harnesses.secrets import seal, unseal
from nodes.models import MeshNode

# Not a URLField, which refuses a container's name such as http://searxng:8080.
_ADDRESS = RegexValidator(
    r"^https?://[\w.\[\]:-]+(/\S*)?\Z",
    _("The address must start with http:// or https://, and hold no password."),
)
# No underscore, so that two of them end the server's part of a tool's name.
_NAME = RegexValidator(
    r"^[A-Za-z][A-Za-z0-9-]*\Z", _("Start with a letter, and use only a-z, A-Z, 0-9 and hyphens.")
)


class WebAccess(models.Model):
    """At most one row. Without it, both tools are off."""

    search_url = models.CharField(
        _("SearXNG address"),
        max_length=500,
        blank=True,
        validators=[_ADDRESS],
        help_text=_("Turns web search on. It needs “json” under search.formats in settings.yml."),
    )
    fetch_pages = models.BooleanField(
        _("let agents fetch pages"), default=False, help_text=_("Only from public addresses.")
    )

    class Meta:
        verbose_name = verbose_name_plural = _("web access")

    def __str__(self) -> str:
        return str(self._meta.verbose_name)


class McpServer(models.Model):
    """Reached at `url` over streamable HTTP, or else started with `command` and met on stdio."""

    name = models.CharField(
        _("name"),
        max_length=24,
        unique=True,
        validators=[_NAME],
        help_text=_("Users see it when they approve a call, and its tools’ names start with it."),
    )
    url = models.CharField(
        _("address"),
        max_length=2000,
        blank=True,
        validators=[_ADDRESS],
        help_text=_("For streamable HTTP, such as https://example.com/mcp."),
    )
    command = models.CharField(
        _("command"),
        max_length=2000,
        blank=True,
        help_text=_("For stdio: a program and its arguments, quoted as in a shell."),
    )
    sealed_secrets = models.TextField(blank=True, editable=False)
    agents = models.ManyToManyField(MeshNode, related_name="+", blank=True)
    only_tools = models.TextField(
        _("only these tools"),
        blank=True,
        help_text=_("The server’s own names for them, one on each line. Empty gives all."),
    )
    # As the server last listed them, so that no round waits for it: name, description, parameters.
    tools = models.JSONField(default=list, editable=False)
    problem = models.TextField(_("problem"), blank=True, editable=False)
    checked_at = models.DateTimeField(_("last tested"), null=True, editable=False)

    class Meta:
        verbose_name, verbose_name_plural = _("MCP server"), _("MCP servers")

    def __str__(self) -> str:
        return self.name

    @property
    def secrets(self) -> dict[str, str]:
        """The headers for `url`, or the environment variables for `command`."""
        return dict(json.loads(unseal(self.sealed_secrets) or "{}"))

    @secrets.setter
    def secrets(self, secrets: dict[str, str]) -> None:
        self.sealed_secrets = seal(json.dumps(secrets)) if secrets else ""
