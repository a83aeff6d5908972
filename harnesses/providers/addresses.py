"""Where a provider is. Only superusers and the server's environment choose that."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from django.conf import settings

from harnesses.models import Api

OPENAI, ANTHROPIC = "https://api.openai.com/v1", "https://api.anthropic.com"
PRESETS = {
    "OpenAI": (Api.OPENAI, OPENAI),
    "Anthropic": (Api.ANTHROPIC, ANTHROPIC),
    "Gemini": (Api.OPENAI, "https://generativelanguage.googleapis.com/v1beta/openai"),
    "Azure": (Api.OPENAI, "https://RESOURCE.openai.azure.com/openai/v1"),
    "OpenRouter": (Api.OPENAI, "https://openrouter.ai/api/v1"),
    "Ollama": (Api.OPENAI, "http://127.0.0.1:11434/v1"),
}
ENV_OPENAI, ENV_ANTHROPIC = ENVIRONMENT_NAMES = "env-openai", "env-anthropic"


@dataclass(frozen=True)
class Address:
    api: str
    url: str = field(repr=False)  # The environment's may hold a proxy's password.
    key: str = field(default="", repr=False)

    @property
    def base_url(self) -> str:
        """Fit to be stored and shown."""
        return re.sub(r"(?<=//)[^/]*@", "", self.url)

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc

    @property
    def label(self) -> str:
        known = (name for name, (_, url) in PRESETS.items() if urlsplit(url).netloc == self.host)
        return next(known, self.host)

    @property
    def is_the_environments(self) -> bool:
        """Whether variables such as ANTHROPIC_CUSTOM_HEADERS were set with this host in mind."""
        return self.host == _in_environment(self.api).host


def trimmed(api: str, url: str) -> str:
    """The base address, from whichever form of it a provider's console showed."""
    path, mark, query = url.partition("?")
    endpoint = "(/v1(/messages)?)?" if api == Api.ANTHROPIC else "(/chat/completions|/responses)?"
    return re.sub(f"{endpoint}/*$", "", path, count=1) + mark + query


def from_environment() -> dict[str, Address]:
    """By the name of the provider."""
    apis = {ENV_OPENAI: Api.OPENAI, ENV_ANTHROPIC: Api.ANTHROPIC}
    return {name: _in_environment(api) for name, api in apis.items() if any(_variables(api))}


def _in_environment(api: str) -> Address:
    """With no address, the API's maker is meant."""
    url, key = _variables(api)
    return Address(api, trimmed(api, url or (ANTHROPIC if api == Api.ANTHROPIC else OPENAI)), key)


def _variables(api: str) -> tuple[str, str]:
    if api == Api.ANTHROPIC:
        return settings.ANTHROPIC_BASE_URL, settings.ANTHROPIC_API_KEY
    return settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY
