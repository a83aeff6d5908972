"""`web_search`, through the JSON API of a SearXNG instance."""

import asyncio
from typing import Annotated

import httpx2
import pydantic
from django.utils.translation import gettext as _

from harnesses.contract import Tool, ToolResult
from harnesses.outside import tls
from harnesses.outside.failures import Failure, cause
from harnesses.outside.web.downloads import body_of
from nodes.inputs import Input, Text
from nodes.patches import Json

SECONDS = 30
RESULTS = 10
MAX_BYTES = 5 * 2**20
CITE = "Cite each source that you use as a Markdown link: [title](URL)."


class Arguments(Input):
    query: Annotated[Text, pydantic.Field(min_length=1, max_length=1000)]


SPEC = Tool(
    "web_search",
    f"Search the web. Gives the title, URL and a snippet of each of the best results. {CITE}",
    {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
)


class _Hit(pydantic.BaseModel):
    url: str | None = None
    title: str | None = None
    content: str | None = None


class _Answer(pydantic.BaseModel):
    results: list[_Hit]
    unresponsive_engines: list[list[str]] = []  # Each a name and a reason.


async def run(address: str, arguments: Json) -> ToolResult:
    answer = await _ask(address, Arguments.parse(arguments).query)
    if hits := [hit for hit in answer.results if hit.url][:RESULTS]:
        entries = [
            f"{number}. {_line(hit.title)}\n{_line(hit.url)}\n{_line(hit.content)}".strip()
            for number, hit in enumerate(hits, 1)
        ]
        return ToolResult(True, "\n\n".join([CITE, *entries]))
    # SearXNG answers 200 even when every engine has failed.
    if failed := ", ".join(": ".join(engine) for engine in answer.unresponsive_engines):
        sentence = _("Nothing was found, but some search engines did not answer (%(why)s).")
        raise Failure(sentence % {"why": failed})
    return ToolResult(True, _("Nothing was found. Try other words."))


async def _ask(address: str, query: str) -> _Answer:
    url = f"{address.rstrip('/').removesuffix('/search')}/search"
    try:
        async with (
            asyncio.timeout(SECONDS),
            httpx2.AsyncClient(verify=await tls.context(), timeout=None) as client,
            # In the body, which keeps the query out of access logs.
            client.stream("POST", url, data={"q": query, "format": "json"}) as response,
        ):
            _refuse_error(response.status_code)
            return _Answer.model_validate_json(await body_of(response, MAX_BYTES))
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
        sentence = _("The search service could not be reached: %(why)s.")
        raise Failure(sentence % {"why": cause(error)}) from None
    except pydantic.ValidationError:
        raise Failure(_("The search service’s answer is not SearXNG’s JSON.")) from None


def _refuse_error(status: int) -> None:
    if status == 403:
        raise Failure(_("SearXNG refused. An admin must add “json” to its search.formats."))
    if status == 429:
        raise Failure(_("SearXNG’s limiter refused. An admin can add this site to its pass_ip."))
    if status != 200:
        raise Failure(_("The search service answered with HTTP %(status)d.") % {"status": status})


def _line(text: str | None) -> str:
    return " ".join((text or "").split())
