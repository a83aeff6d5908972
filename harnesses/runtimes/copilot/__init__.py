"""GitHub Copilot, through `github-copilot-sdk` and a runtime that is installed apart."""

from collections.abc import Sequence
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from harnesses.runtimes.base import Runtime


class Copilot(Runtime):
    id = "Copilot"
    display_name = "GitHub Copilot"
    efforts: Sequence[str] = ("low", "medium", "high")
    sdk = "copilot"
    session = f"{__name__}.session"

    @property
    def key_hint(self) -> str:
        if settings.MESH_COPILOT_URL:
            return super().key_hint
        return _("Use a fine-grained GitHub token with the permission “Copilot Requests”.")

    def program(self) -> Path:
        return Path(settings.MESH_COPILOT_RUNTIME).expanduser().absolute()

    def environment(self, key: str) -> dict[str, str]:
        # With a provider of the admin's choice, nothing at all goes to GitHub.
        offline = settings.MESH_COPILOT_URL
        reach = {"COPILOT_OFFLINE": "true"} if offline else {"COPILOT_SDK_AUTH_TOKEN": key}
        return reach | {"COPILOT_DISABLE_KEYTAR": "1"}
