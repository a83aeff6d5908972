"""Where a provider is. Only admins and the server's environment choose that."""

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


def trimmed(api: str, url: str) -> str:
    """The base address, from whichever form of it a provider's console showed."""
    path, mark, query = url.partition("?")
    endpoint = "(/v1(/messages)?)?" if api == Api.ANTHROPIC else "(/chat/completions|/responses)?"
    return re.sub(f"{endpoint}/*$", "", path, count=1) + mark + query


def from_environment() -> dict[str, Address]:
    """By the name of the provider. A key alone means the API's maker."""
    given = {
        ENV_OPENAI: (Api.OPENAI, settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY),
        ENV_ANTHROPIC: (Api.ANTHROPIC, settings.ANTHROPIC_BASE_URL, settings.ANTHROPIC_API_KEY),
    }
    makers = {Api.OPENAI: OPENAI, Api.ANTHROPIC: ANTHROPIC}
    return {
        name: Address(api, trimmed(api, url or makers[api]), key)
        for name, (api, url, key) in given.items()
        if url or key
    }
