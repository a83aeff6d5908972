"""The admin's form for an MCP server."""

import re
import shlex
from typing import Any, cast

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from harnesses.outside.models import McpServer
from nodes import access
from nodes.access import User
from nodes.models import MeshNode

_HEADER = re.compile(r"([A-Za-z0-9_-]+):\s*([ -~]+)")
_VARIABLE = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)=(.*)")


def readable_agents(user: User) -> QuerySet[MeshNode]:
    agents = MeshNode.objects.filter(access.readable(user), node_type="Agent")
    return agents.order_by("path").defer("content")


class _WriteOnly(forms.Textarea):
    def format_value(self, value: object) -> None:
        return None


class _Agents(forms.ModelMultipleChoiceField[MeshNode]):
    def label_from_instance(self, obj: MeshNode) -> str:
        return obj.path


class ServerForm(forms.ModelForm[McpServer]):
    editor: User  # Set on a subclass for each request.

    new_secrets = forms.CharField(
        label=_("Headers or variables"),
        required=False,
        max_length=20_000,
        widget=_WriteOnly({"rows": 3, "cols": 70, "autocomplete": "off", "spellcheck": "false"}),
        help_text=_(
            "One on each line: “Authorization: Bearer …” for an address, “NAME=value” for a "
            "command. They replace the stored ones, and are never shown again."
        ),
    )
    forget_secrets = forms.BooleanField(label=_("Remove the stored ones"), required=False)

    class Meta:
        model = McpServer
        fields = ["name", "url", "command", "agents", "only_tools"]
        field_classes = {"agents": _Agents}
        labels = {"agents": _("Agents")}
        help_texts = {
            "agents": _("Everyone who can read one of these agents can call the server through it.")
        }
        widgets = {"only_tools": forms.Textarea({"rows": 3})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "agents" in self.fields:
            cast(_Agents, self.fields["agents"]).queryset = readable_agents(self.editor)

    def clean_agents(self) -> list[MeshNode]:
        """Those that this admin cannot see keep the server."""
        given = self.instance.agents.all() if self.instance.pk else MeshNode.objects.none()
        unseen = given.exclude(pk__in=readable_agents(self.editor).values("pk"))
        return [*self.cleaned_data["agents"], *unseen]

    def clean_command(self) -> str:
        try:
            shlex.split(self.cleaned_data["command"])
        except ValueError:
            raise forms.ValidationError(_("A quote or an escape is left open.")) from None
        return str(self.cleaned_data["command"])

    def clean(self) -> None:
        if self.errors:
            return
        url, command = self.cleaned_data["url"], self.cleaned_data.get("command", "")
        if bool(url) == bool(command):
            raise forms.ValidationError(_("Give either an address or a command."))
        server, secrets = self.instance, self._secrets(_HEADER if url else _VARIABLE)
        moved = (url, command) != (server.url, server.command)
        if secrets or self.cleaned_data["forget_secrets"]:
            server.secrets = secrets
        elif moved and server.sealed_secrets:
            raise forms.ValidationError(
                _("Stored secrets never go to a new address or command. Enter or remove them.")
            )
        if moved or "only_tools" in self.changed_data:
            server.tools = []

    def _secrets(self, pattern: re.Pattern[str]) -> dict[str, str]:
        lines = [line.strip() for line in self.cleaned_data["new_secrets"].splitlines()]
        matches = [pattern.fullmatch(line) for line in lines if line]
        if not all(matches):
            sentence = _("Write “Name: value” for an address, and “NAME=value” for a command.")
            raise forms.ValidationError({"new_secrets": sentence})
        return {match[1]: match[2] for match in matches if match}
