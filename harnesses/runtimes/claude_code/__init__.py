"""Anthropic's Claude Code, which `claude-agent-sdk` bundles."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from harnesses.runtimes.base import Runtime

SWITCHES = {
    "CLAUDE_CODE_ENTRYPOINT": "sdk-py",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",  # Telemetry, updates, error reports.
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1",  # Gateways refuse them.
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "CLAUDE_AGENT_SDK_MCP_NO_PREFIX": "1",  # Tools keep the names that instructions give them.
    "ENABLE_TOOL_SEARCH": "false",
    # It must shorten no history, result or tool's description unseen.
    "CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH": "1000000",
    "DISABLE_COMPACT": "1",
    "MAX_MCP_OUTPUT_TOKENS": "1000000",
}


class ClaudeCode(Runtime):
    id = "ClaudeCode"
    display_name = "Claude Code"
    efforts: Sequence[str] = ("low", "medium", "high", "max")
    sdk = "claude_agent_sdk"
    session = f"{__name__}.session"

    @property
    def key_hint(self) -> str:
        if settings.MESH_CLAUDE_CODE_URL:
            return super().key_hint
        return _("Use an API key from Anthropic’s console.")

    def program(self) -> Path:
        package = find_spec(self.sdk)
        return Path((package and package.origin) or "").parent / "_bundled" / "claude"

    def environment(self, key: str) -> dict[str, str]:
        chosen = {
            "ANTHROPIC_API_KEY": key,
            "ANTHROPIC_BASE_URL": settings.MESH_CLAUDE_CODE_URL,
            "ANTHROPIC_MODEL": settings.MESH_CLAUDE_CODE_MODEL,
        }
        return SWITCHES | {name: value for name, value in chosen.items() if value}
