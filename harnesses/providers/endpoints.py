"""The URLs and headers of a provider's requests, as its maker's SDK would send them."""

import os
import re
from base64 import b64encode
from urllib.parse import parse_qs, quote, unquote, urlsplit

from multidict import CIMultiDict

from harnesses.models import Api
from harnesses.providers.addresses import Address

ANTHROPIC_VERSION = "2026-10-21"
_ALWAYS = {
    "Accept": "application/json",
    "Content-Type": "application/json",
    "User-Agent": "MeshThreads",
}
_AZURE = re.compile(r"(?P<resource>.*?)(/openai(/deployments/(?P<deployment>[^/]+))?)?")
_OPENAI_VARIABLES = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class Endpoint:
    def __init__(self, address: Address) -> None:
        base, _, self._query = address.base_url.partition("?")
        self._base = base.rstrip("/")
        self.deployment: str | None = None  # The one model that an Azure address may name.
        is_dated = "api-version" in parse_qs(self._query) and not self._base.endswith("/v1")
        azure = _AZURE.fullmatch(self._base) if is_dated and address.api == Api.OPENAI else None
        if azure:
            self._base, self.deployment = f"{azure['resource']}/openai", azure["deployment"]
        self._is_azure = bool(azure)
        self.headers = CIMultiDict(_ALWAYS | self._credentials(address))
        if address.is_the_environments:
            self.headers.update(_from_environment(address.api))

    def url(self, path: str, model: str = "") -> str:
        if self._is_azure and path == "/chat/completions":
            path = f"/deployments/{self.deployment or quote(model, safe='')}{path}"
        joint = "&" if "?" in path else "?"
        return f"{self._base}{path}{joint}{self._query}" if self._query else self._base + path

    def _credentials(self, address: Address) -> dict[str, str]:
        key = address.key or "none"  # Local servers ignore it, but some want there to be one.
        headers = {"api-key": key} if self._is_azure else {"Authorization": f"Bearer {key}"}
        if address.api == Api.ANTHROPIC:
            headers["anthropic-version"] = ANTHROPIC_VERSION
        if (url := urlsplit(address.url)).username is not None:  # For a proxy in front of it.
            login = unquote(f"{url.username}:{url.password or ''}")
            headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        return headers


def _from_environment(api: str) -> dict[str, str]:
    """The SDKs' variables. `*_CUSTOM_HEADERS` holds lines of `Name: value`."""
    variables = _OPENAI_VARIABLES if api == Api.OPENAI else {}
    headers = {name: os.environ[each] for name, each in variables.items() if os.environ.get(each)}
    for line in os.environ.get(f"{api.upper()}_CUSTOM_HEADERS", "").splitlines():
        name, colon, value = line.partition(":")
        if colon:
            headers[name.strip()] = value.strip()
    return headers
