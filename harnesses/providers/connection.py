"""Reaching a provider through its API's SDK, which hands the response over unread."""

import asyncio
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, Self
from urllib.parse import parse_qsl

import httpx2
import openai
from pydantic_core import to_json

from harnesses.contract import End, Fault
from harnesses.models import Api
from harnesses.providers import pacing
from harnesses.providers.addresses import Address
from harnesses.providers.failures import Failure, refused
from nodes.patches import Json

log = logging.getLogger(__name__)

_AZURE = re.compile(r"(?P<endpoint>.*?)(/openai(/deployments/(?P<deployment>[^/]+))?)?")


@dataclass(frozen=True)
class Connection:
    address: Address
    deployment: str | None  # The one model that an Azure address may name.
    _sdk: Any  # The two packages are made by one generator, and agree in all that is used here.
    _client: Any

    def __post_init__(self) -> None:
        # Every new client takes these from the environment, and no option keeps it from that.
        if not self.address.is_the_environments:
            self._client._custom_headers = {}
            self._client.organization = self._client.project = None

    @classmethod
    async def open(cls, address: Address) -> Self:
        """On a thread: importing an SDK and loading certificates would hold up every round."""
        return await asyncio.to_thread(cls._open, address)

    @classmethod
    def _open(cls, address: Address) -> Self:
        sdk = import_module("anthropic") if address.api == Api.ANTHROPIC else openai
        url, _, query = address.url.partition("?")
        parameters = dict(parse_qsl(query))
        options: dict[str, Any] = {
            "api_key": address.key or "none",  # The SDKs insist on one; local servers ignore it.
            "default_query": parameters,
            "max_retries": 0,
            # No read timeout: the engine's watchdog decides when a silent round has stalled.
            "timeout": httpx2.Timeout(None, connect=10),
            "http_client": sdk.DefaultAioHttpClient(
                # To aiohttp 0 is no limit, and an unset one is 100. The engine caps the rounds.
                limits=httpx2.Limits(max_connections=0, keepalive_expiry=4),
                follow_redirects=False,  # A key and a chat go only where an admin said.
                event_hooks={"response": [pacing.find_socket]},
            ),
        }
        if sdk is not openai:
            return cls(address, None, sdk, sdk.AsyncAnthropic(base_url=url, **options))
        if "api-version" in parameters and not url.endswith("/v1"):
            azure: Any = _AZURE.fullmatch(url)
            client = openai.AsyncAzureOpenAI(
                azure_endpoint=azure["endpoint"],
                azure_deployment=azure["deployment"],
                api_version=parameters["api-version"],
                **options,
            )
            return cls(address, azure["deployment"], sdk, client)
        return cls(address, None, sdk, openai.AsyncOpenAI(base_url=url, **options))

    @property
    def breaks(self) -> tuple[type[Exception], ...]:
        """What is raised when the connection fails, also in the middle of a response."""
        return self._sdk.APIError, httpx2.RequestError

    def with_key(self, key: str) -> Self:
        """Shares this one's sockets, and needs no closing."""
        client = self._client.with_options(api_key=key)
        return replace(self, address=replace(self.address, key=key), _client=client)

    async def stream(self, path: str, body: Json) -> httpx2.Response:
        """The caller reads and closes the response."""
        # The SDKs' own encoding is far slower, but Azure's client reads the model from the body.
        is_azure = isinstance(self._client, openai.AsyncAzureOpenAI)
        sent = {"body": body} if is_azure else {"content": to_json(body)}
        with self._naming_faults():
            response: httpx2.Response = await self._client.post(
                path, cast_to=httpx2.Response, stream=True, **sent
            )
        return response

    async def get(self, path: str) -> httpx2.Response:
        with self._naming_faults():
            response: httpx2.Response = await self._client.get(path, cast_to=httpx2.Response)
        return response

    async def close(self) -> None:
        await self._client.close()

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        host, key = self.address.host, self.address.key
        try:
            yield
        except self._sdk.APIStatusError as error:
            log.warning("The provider at %s answered %d", host, error.status_code)
            raise refused(error.status_code, error.body, error.response.headers, key) from None
        except self.breaks as error:
            cause = type(error.__cause__ or error).__name__
            log.warning("The provider at %s is unreachable: %s", host, cause)
            raise Failure(End(Fault.UNREACHABLE)) from None
