"""Reaching a provider over HTTP. The makers' SDKs would add 77 MB and a second to the start, for
retries, errors and typed chunks that `model` and `wires` have to handle in their own way."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from typing import Any, Self
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from pydantic_core import to_json

from harnesses.contract import End, Fault
from harnesses.outside import tls
from harnesses.providers.addresses import Address
from harnesses.providers.endpoints import Endpoint
from harnesses.providers.failures import Failure, refused
from nodes.patches import Json

log = logging.getLogger(__name__)

BREAKS = (aiohttp.ClientError, TimeoutError)  # Also in the middle of a response.


@dataclass(frozen=True)
class Connection:
    address: Address
    endpoint: Endpoint
    _session: aiohttp.ClientSession

    @classmethod
    async def open(cls, address: Address) -> Self:
        session = aiohttp.ClientSession(
            # The engine caps the rounds. Servers commonly drop an idle connection after 5 s.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4, ssl=await tls.context()),
            # No read timeout: the engine's watchdog decides when a silent round has stalled.
            timeout=aiohttp.ClientTimeout(sock_connect=10),
            cookie_jar=aiohttp.DummyCookieJar(),  # All users share the session.
            read_bufsize=2**22,  # More than comes in a beat, or aiohttp would pause: see `pacing`.
            proxy=_proxy_for(address),
        )
        return cls(address, Endpoint(address), session)

    def with_key(self, key: str) -> Self:
        """Shares this one's sockets, and needs no closing."""
        address = replace(self.address, key=key)
        return replace(self, address=address, endpoint=Endpoint(address))

    async def stream(self, path: str, body: Json) -> aiohttp.ClientResponse:
        """The caller reads and releases the response."""
        return await self._send("POST", self.endpoint.url(path, body["model"]), to_json(body))

    async def get(self, path: str) -> Any:
        async with await self._send("GET", self.endpoint.url(path)) as response:
            try:
                return json.loads(await response.read())
            except BREAKS as error:
                raise self._unreachable(error) from None

    async def close(self) -> None:
        await self._session.close()

    async def _send(
        self, method: str, url: str, body: bytes | None = None
    ) -> aiohttp.ClientResponse:
        try:
            # No redirects: a key and a chat go only where an admin said.
            response = await self._session.request(
                method, url, data=body, headers=self.endpoint.headers, allow_redirects=False
            )
        except (*BREAKS, ValueError) as error:  # The last for a key that no header can hold.
            raise self._unreachable(error) from None
        if response.status < 300:
            return response
        said: Any = ""
        async with response:
            with suppress(*BREAKS, ValueError, RecursionError):
                said = await response.text(errors="replace")
                said = json.loads(said)
        log.warning("The provider at %s answered %d", self.address.host, response.status)
        raise refused(response.status, said, response.headers, self.address.key)

    def _unreachable(self, error: Exception) -> Failure:
        log.warning(
            "The provider at %s is unreachable: %s", self.address.host, type(error).__name__
        )
        return Failure(End(Fault.UNREACHABLE))


def _proxy_for(address: Address) -> str | None:
    """As curl reads the variables: a proxy needs no scheme, and an IPv6 host no brackets."""
    url, proxies = urlsplit(address.base_url), getproxies()
    proxy = proxies.get(url.scheme, proxies.get("all"))
    host, exempt = url.hostname or "", proxies.get("no", "").replace(" ", "").split(",")
    if not proxy or proxy_bypass(url.netloc) or proxy_bypass(host):
        return None
    if any(_covers(entry, host) for entry in exempt):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, host: str) -> bool:
    """The forms of NO_PROXY that urllib does not know: networks and wildcards."""
    try:
        return ip_address(host) in ip_network(entry, strict=False)
    except ValueError:
        return fnmatchcase(host, entry.lower())
