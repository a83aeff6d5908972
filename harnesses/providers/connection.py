"""Reaching an OpenAI-compatible server, and naming the ways in which it refuses."""

import asyncio
import logging
import re
import time
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2
import openai

from harnesses.contract import End, Fault
from harnesses.providers.current import Address
from nodes.patches import Json

log = logging.getLogger(__name__)

# The SDK's own retries would hold a round for up to two minutes each. A longer wait is the
# engine's, which holds nothing and tells the user.
RETRY_SECONDS = (0.5, 1.0)
LONGEST_RETRY_SECONDS = 5
PASSING = {Fault.RATE_LIMIT, Fault.UNREACHABLE, Fault.UNAVAILABLE}

_DAILY = re.compile(r"per.?day|daily|\b[RT]PD\b", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context.(length|size|window)|prompt is too long|request too large", re.IGNORECASE
)


class Failure(Exception):
    def __init__(self, end: End) -> None:
        super().__init__(end.fault)
        self.end = end


class Connection:
    def __init__(self, address: Address) -> None:
        self._key = address.key
        self._client = openai.AsyncOpenAI(
            base_url=address.base_url,
            api_key=address.key or "none",  # The SDK insists on one; local servers ignore it.
            max_retries=0,
            # No read timeout: the engine's watchdog decides when a silent round has stalled.
            timeout=httpx2.Timeout(None, connect=10),
            # To aiohttp 0 is no limit, and an unset one is 100. The engine caps the rounds.
            http_client=openai.DefaultAioHttpClient(
                limits=httpx2.Limits(max_connections=0, keepalive_expiry=4)
            ),
        )

    async def stream(self, body: Json) -> httpx2.Response:
        """Start a chat completion. The caller reads and closes the raw response."""
        waits = iter(RETRY_SECONDS)
        while True:
            try:
                return await self._client.post(
                    "/chat/completions", body=body, cast_to=httpx2.Response, stream=True
                )
            except openai.APIError as error:
                end = self._named(error)
            wait = next(waits, None)
            too_long = (end.retry_after or 0) > LONGEST_RETRY_SECONDS
            if wait is None or too_long or end.fault not in PASSING:
                raise Failure(end)
            await asyncio.sleep(max(wait, end.retry_after or 0))

    async def models(self) -> list[str]:
        try:
            reply = await self._client.get(
                "/models", cast_to=httpx2.Response, options={"timeout": 15}
            )
            return sorted(str(model["id"]) for model in reply.json()["data"] or ())
        except openai.APIError as error:
            raise Failure(self._named(error)) from None
        except (ValueError, LookupError, TypeError):
            raise Failure(End(Fault.MODEL_MISSING)) from None

    async def close(self) -> None:
        await self._client.close()

    def words(self, error: Any) -> str:
        """The message of a provider's error object, fit to be shown."""
        if isinstance(error, list) and error:  # Gemini wraps its error in a list.
            error = error[0]
        if isinstance(error, dict):
            return self.words(error.get("message") or error.get("error") or error.get("detail"))
        if not isinstance(error, str) or error.lstrip().startswith("<"):
            return ""
        return (error.replace(self._key, "…") if len(self._key) > 7 else error)[:500]

    def _named(self, error: openai.APIError) -> End:
        if not isinstance(error, openai.APIStatusError):
            log.warning("The provider is unreachable: %r", error.__cause__)
            return End(Fault.UNREACHABLE)
        status, said = error.status_code, f"{error.code} {error.type} {error.body}"
        log.warning("The provider answered %d (%s)", status, error.code)
        words, wait = self.words(error.body), _retry_after(error.response.headers)
        if status == 401:
            return End(Fault.BAD_KEY)  # Without its words, which quote part of the key.
        if status == 402 or "insufficient_quota" in said:
            return End(Fault.NO_CREDIT, words)
        if status == 404:
            return End(Fault.MODEL_MISSING, words)
        if status == 429 and not _TOO_LONG.search(said):  # No wait helps a request that large.
            return End(Fault.DAILY_LIMIT if _DAILY.search(said) else Fault.RATE_LIMIT, words, wait)
        if status == 408 or status >= 500:
            return End(Fault.UNAVAILABLE, f"(HTTP {status}) {words}", wait)
        if error.code == "content_filter":
            return End(Fault.FILTERED)
        return End(Fault.CONTEXT_TOO_LONG if _TOO_LONG.search(said) else Fault.REJECTED, words)


def _retry_after(headers: httpx2.Headers) -> float | None:
    """Seconds or a date, as RFC 9110 has it."""
    value = headers.get("retry-after", "")
    if re.fullmatch(r"\d{1,9}(\.\d+)?", value):
        return float(value)
    try:
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None
