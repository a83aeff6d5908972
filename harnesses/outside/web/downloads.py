"""Getting the bytes at a URL that a model chose, and so that anyone may have chosen."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

import httpx2
from django.utils.translation import gettext as _

from harnesses.outside import tls
from harnesses.outside.failures import Failure, cause
from harnesses.outside.web import addresses

SECONDS = 30
CONNECT_SECONDS = 5  # For each of a host's addresses.
MAX_REDIRECTS = 5
MAX_BYTES = 10 * 2**20
HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; MeshThreads)", "Accept": "text/html,*/*;q=0.8"}


class Download(NamedTuple):
    url: httpx2.URL  # After the redirects.
    media_type: str
    charset: str
    body: bytes


async def download(address: str) -> Download:
    try:
        async with asyncio.timeout(SECONDS):
            url = httpx2.URL(address)
            for _hop in range(MAX_REDIRECTS + 1):
                found = await _get(url)
                if isinstance(found, Download):
                    return found
                url = found
    except TimeoutError:
        sentence = _("The page did not arrive within %(seconds)d seconds.")
        raise Failure(sentence % {"seconds": SECONDS}) from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
        sentence = _("The page could not be fetched: %(why)s.")
        raise Failure(sentence % {"why": cause(error)}) from None
    raise Failure(_("The page redirects more than %(limit)d times.") % {"limit": MAX_REDIRECTS})


async def body_of(response: httpx2.Response, limit: int) -> bytes:
    """Counted after decompression, which httpx2 does a mebibyte at a time."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > limit:
            raise Failure(_("The answer is larger than %(limit)d MB.") % {"limit": limit // 2**20})
    return bytes(body)


async def _get(url: httpx2.URL) -> Download | httpx2.URL:
    """What is at `url`, or where that redirects to."""
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
        raise Failure(_("Only a whole http:// or https:// address can be fetched."))
    if url.userinfo:
        raise Failure(_("An address with a user name or a password cannot be fetched."))
    # A transport alone has no proxy and no cookies, and follows no redirect unchecked.
    async with httpx2.AsyncHTTPTransport(verify=await tls.context()) as transport:
        response = await _send(transport, url)
        if response.has_redirect_location:
            return url.join(response.headers["Location"])
        if not response.is_success:
            sentence = _("The page answered with HTTP %(status)d.")
            raise Failure(sentence % {"status": response.status_code})
        media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
        body = await body_of(response, MAX_BYTES)
        return Download(url, media_type, response.charset_encoding or "", body)


async def _send(transport: httpx2.AsyncHTTPTransport, url: httpx2.URL) -> httpx2.Response:
    """Connects to the very addresses that were checked: a second look-up could give others."""
    host = url.raw_host.decode()

    async def send_to(address: str) -> httpx2.Response:
        request = httpx2.Request(
            "GET",
            url.copy_with(host=address),
            headers=HEADERS | {"Host": url.netloc.decode(), "Accept-Encoding": "gzip"},
            extensions={"sni_hostname": host, "timeout": {"connect": CONNECT_SECONDS}},
        )
        return await transport.handle_async_request(request)

    *others, last = await addresses.public(host)
    for address in others:
        with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
            return await send_to(address)
    return await send_to(last)
