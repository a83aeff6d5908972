"""Which outside tools an agent has."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from harnesses.contract import Tool, ToolResult
from harnesses.outside.failures import Failure
from harnesses.outside.models import McpServer, WebAccess
from harnesses.outside.servers import calls, listings
from harnesses.outside.web import fetch, search
from nodes.errors import Refusal
from nodes.files.readers.base import MAX_CHARACTERS
from nodes.inputs import storable
from nodes.patches import Json
from nodes.sql.prepared import prepared

Run = Callable[[Json], Awaitable[ToolResult]]


@dataclass(frozen=True)
class OutsideTool:
    spec: Tool
    # Runs on the event loop. A failure is a result too, with a sentence that the model can act on.
    run: Run
    destination: str  # What the request for approval names.


def offered(agent_path: str, wanted: Collection[str]) -> list[OutsideTool]:
    """The web tools in `wanted` that are on, and the tools of the agent's MCP servers."""
    tools = _web_tools(wanted)
    for server in _fitting(_servers_of(agent_path)):
        for listed in server.tools:
            run = partial(calls.call, server, listed["name"])
            tools.append(_tool(listings.spec(server, listed), run, server.name))
    return tools


def crowded(server: McpServer) -> bool:
    """Whether one of its agents has more tools than fit, and so goes without a server."""
    given = (_servers_of(path) for path in server.agents.values_list("path", flat=True))
    return any(sum(len(each.tools) for each in servers) > listings.MAX_TOOLS for servers in given)


def _fitting(servers: Iterable[McpServer]) -> Iterator[McpServer]:
    """With too many tools, a provider would refuse every request of the agent."""
    room = listings.MAX_TOOLS
    for server in servers:
        if len(server.tools) <= room:
            room -= len(server.tools)
            yield server


def _web_tools(wanted: Collection[str]) -> list[OutsideTool]:
    turned_on: list[tuple[Tool, Run]] = []
    if search.SPEC.name in wanted or fetch.SPEC.name in wanted:
        for web in _web_access():
            if web.search_url:
                turned_on.append((search.SPEC, partial(search.run, web.search_url)))
            if web.fetch_pages:
                turned_on.append((fetch.SPEC, fetch.run))
    return [_tool(spec, run, _("the web")) for spec, run in turned_on if spec.name in wanted]


def _tool(spec: Tool, run: Run, destination: str) -> OutsideTool:
    async def answer(arguments: Json) -> ToolResult:
        try:
            result = await run(arguments)
        except (Failure, Refusal) as failure:
            result = ToolResult(False, str(failure))
        cut = f"[Only the first {MAX_CHARACTERS:,} characters were kept.]\n"
        warning = cut if len(result.text) > MAX_CHARACTERS else ""
        return replace(result, text=warning + storable(result.text[:MAX_CHARACTERS]))

    return OutsideTool(spec, answer, destination)


@prepared
def _web_access() -> QuerySet[WebAccess]:
    return WebAccess.objects.all()


@prepared
def _servers_of(agent_path: str) -> QuerySet[McpServer]:
    return McpServer.objects.filter(agents__path=agent_path).order_by("name")
